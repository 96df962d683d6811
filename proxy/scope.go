package proxy

import (
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy/call"
)

// configSource is what the config in force is made from.
type configSource struct {
	mu      sync.Mutex // orders reloads
	file    *configs.Config
	scope   *configs.Scope         // nil takes the file as it stands
	grants  []configs.Granted      // of the sole session
	problem atomic.Pointer[string] // why the project's own file does not run
}

// resolveConfig makes the config for this proxy's project and its sole client.
// Where clients share the proxy, each session narrows it for itself.
func (p *Proxy) resolveConfig() *configs.Config {
	file, scope := p.source.file, p.source.scope
	if scope == nil {
		return file
	}
	added, problem := file.ProjectFile(scope.Project), ""
	if err := added.Problem(); err != nil {
		problem = err.Error()
	}
	if last := p.source.problem.Swap(&problem); problem != "" && (last == nil || *last != problem) {
		slog.Warn(problem)
	}
	cfg := file.With(added).In(scope.Project)
	if p.options.Address != "" {
		return cfg
	}
	return cfg.For(*scope).Granting(p.source.grants)
}

// projectProblem says why the project's own spine.toml does not run, or nothing.
func (p *Proxy) projectProblem() string {
	if problem := p.source.problem.Load(); problem != nil {
		return p.Mask(*problem)
	}
	return ""
}

// startProject is the project of a session whose client names no folder.
func (p *Proxy) startProject() project.Project {
	if p.options.Scope == nil {
		return project.Project{}
	}
	return p.options.Scope.Project
}

// rescope follows the sole client, once it has said who and where it is.
func (p *Proxy) rescope(scope configs.Scope) {
	p.source.mu.Lock()
	defer p.source.mu.Unlock()
	last := p.source.scope
	if last == nil || p.options.OneShot || p.options.Address != "" || reflect.DeepEqual(*last, scope) {
		return
	}
	p.source.scope = &scope
	p.resolveAgain()
}

// regrant restarts the servers to which the sole session has opened or closed a folder.
func (p *Proxy) regrant(session *call.Session) {
	p.source.mu.Lock()
	defer p.source.mu.Unlock()
	p.source.grants = session.Grants().All()
	p.resolveAgain()
}

// resolveAgain needs the source's lock.
func (p *Proxy) resolveAgain() {
	if cfg := p.resolveConfig(); len(configs.Changes(p.Config(), cfg)) > 0 {
		p.apply(cfg)
	}
}

// projectFilePath returns where the file that needs trust is or would be, or "".
func (p *Proxy) projectFilePath() string {
	p.source.mu.Lock()
	defer p.source.mu.Unlock()
	if p.source.scope == nil {
		return ""
	}
	return p.source.file.ProjectFilePath(p.source.scope.Project)
}

// window says who and where the sole client is.
func (p *Proxy) window() (ipc.Window, project.Project) {
	window, in := ipc.Window{Proxy: p.id, Client: p.options.Client}, p.startProject()
	if s := p.hub.Registry.SoleSession(); s != nil {
		window.Client, in = s.Client, s.Scope.Project
	}
	window.Project = in.Root
	return window, in
}
