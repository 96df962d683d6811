package proxy

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/store/event"
)

// configure applies cfg to every part. Guards come before the catalog, so that
// nothing new is listed under the old rules.
func (p *Proxy) configure(cfg *configs.Config) {
	p.config.Store(cfg)
	p.scanner.Configure(cfg)
	p.trail.Configure(cfg)
	p.pins.Configure(cfg)
	// Innermost first, so that whatever a stage sets off finds those behind it ready.
	for _, stage := range slices.Backward(call.Implementing[call.Configurer](p.stages)) {
		stage.Configure(cfg)
	}
	p.pool.Configure(cfg)
	p.catalog.Invalidate()
}

// apply puts a changed config in force, and tells the clients.
func (p *Proxy) apply(cfg *configs.Config) {
	p.configure(cfg)
	if p.options.Reloaded != nil {
		p.options.Reloaded(cfg)
	}
	p.catalogChanged("", 0)
}

// reloaded takes each state of the file, or nil if only the project's has
// changed. One that does not load changes nothing.
func (p *Proxy) reloaded(file *configs.Config, err error) {
	p.source.mu.Lock()
	defer p.source.mu.Unlock()
	if last := p.source.file; last.Found && err == nil {
		file, err = configs.LoadFound(last.Path)
	}
	answer := ipc.Reload{Time: time.Now()}
	defer func() {
		p.reload.Store(&answer)
		p.changed(ipc.TopicProxy | ipc.TopicServers)()
	}()
	if err != nil {
		answer.Error = p.Mask(err.Error())
		p.trail.Record(event.Event{Type: event.ConfigError, Severity: event.SeverityMedium, Message: "the config in force stays, because " + answer.Error})
		return
	}
	p.source.file = cmp.Or(file, p.source.file)
	old, cfg := p.Config(), p.resolveConfig()
	answer.Changes = configs.Changes(old, cfg)
	if len(answer.Changes) == 0 {
		return
	}
	if cfg.Spine.AuditDB != old.Spine.AuditDB || cfg.Store != old.Store {
		answer.Changes = append(answer.Changes, "the store moves only when spine restarts")
		kept := *p.source.file // so that the jail goes on guarding the store in use
		kept.Spine.AuditDB, kept.Store = old.Spine.AuditDB, old.Store
		p.source.file = &kept
		cfg = p.resolveConfig()
	}
	p.apply(cfg)
	message := strings.Join(answer.Changes, "; ")
	slog.Info("config reloaded", "changes", message)
	p.trail.Record(event.Event{Type: event.ConfigReload, Message: message})
}
