package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"spine/configs"
	"spine/configs/vault"
	"spine/ipc"
	"spine/store"
	"spine/store/quota"
	"spine/views/widget"
	"spine/views/wizard"
)

func (d *Doctor) checkStore(ctx context.Context) {
	fix := "make " + d.cfg.Spine.AuditDB + " writable; if it is damaged, move it away and spine starts a new one"
	if d.cfg.Store.URL != "" {
		fix = "check store.url, the database, and " + store.KeyVariable
	}
	trail, err := store.Open(d.cfg)
	if err != nil {
		d.fault("Store", err.Error(), fix)
		return
	}
	defer trail.Close()
	switch verdict, err := trail.Verify(ctx); {
	case err != nil:
		d.fault("Store", err.Error(), fix)
		return
	case verdict.Problem != "":
		d.fault("Audit chain", verdict.Problem, "keep "+trail.Name()+" as evidence, and give spine a new store; 'spine audit' still reads the old one")
	default:
		d.good("Store", "%s: the chain of %s is whole", trail.Name(), widget.Count(verdict.Rows, "row"))
	}
	spent, err := trail.Spending(ctx, quota.Day(time.Now()))
	if err != nil {
		d.fault("Budget", err.Error(), fix)
		return
	}
	d.checkBudget("Budget", spent.Total, d.cfg.TokenBudget.DailyLimit, "token_budget.daily_limit")
	for _, server := range d.cfg.Servers {
		if server.TokenLimit > 0 {
			d.checkBudget(server.Name, spent.Servers[server.Name], server.TokenLimit, "its token_limit")
		}
	}
}

func (d *Doctor) checkBudget(topic string, used, limit int64, key string) {
	state, fix := fmt.Sprintf("%s of %s tokens used today", widget.Number(used), widget.Number(limit)), "raise "+key+", or wait until midnight"
	switch budget := d.cfg.TokenBudget; {
	case limit == 0:
		d.good(topic, "%s today, with no limit", widget.Count(used, "token"))
	case used >= limit && budget.Action == "block":
		d.fault(topic, state+", so calls are refused", fix)
	case used > 0 && float64(used) >= budget.WarnAt*float64(limit):
		d.warn(topic, state, fix)
	default:
		d.good(topic, "%s", state)
	}
}

func (d *Doctor) checkPermissions() {
	if runtime.GOOS == "windows" {
		return // the profile's ACL covers spine's folders
	}
	const others, othersWrite = 0o077, 0o002
	sound := true
	check := func(path string, bits os.FileMode, broken bool, what string) {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&bits != 0 {
			sound = false
			d.found(broken, "Permissions", "other users can "+what+" "+path, fmt.Sprintf("chmod go-rwx %q", path))
		}
	}
	dirs := configs.UserDirs()
	private := []string{dirs.Data, dirs.Run, d.cfg.Spine.AuditDB, d.cfg.HTTP.TLSKey, vault.File()}
	kept, _ := os.ReadDir(dirs.Data)
	for _, file := range kept {
		if configs.Match("*.key", file.Name()) || configs.Match("*token", file.Name()) {
			private = append(private, filepath.Join(dirs.Data, file.Name()))
		}
	}
	for _, path := range private {
		check(path, others, true, "get at")
	}
	check(d.cfg.Path, othersWrite, true, "change")
	if d.cfg.Plugins.Enabled {
		check(d.cfg.Plugins.Directory, othersWrite, true, "add plugins to")
	}
	text, _ := os.ReadFile(d.cfg.Path)
	for _, credential := range d.cfg.Credentials() {
		if strings.Contains(string(text), credential) {
			check(d.cfg.Path, 0o044, false, "read the credentials in")
			break
		}
	}
	if sound {
		d.good("Permissions", "spine's files are yours alone")
	}
}

// checkSandbox reports the self-test. A server that it keeps from starting has been counted as a fault.
func (d *Doctor) checkSandbox(machine ipc.Sandbox) {
	switch {
	case len(machine.Gaps) > 0:
		d.Out.Line(wizard.Note, "Sandbox", "cannot be enforced here: "+strings.Join(machine.Gaps, "; "))
		return
	case machine.Level == ipc.LevelLandlock:
		d.Out.Line(wizard.Note, "Sandbox", "holds at the level landlock, which cannot protect .env or .git/hooks inside a writable folder", machine.Why)
	default:
		d.good("Sandbox", "holds at the level %s: the self-test found no way out", machine.Level)
	}
	var outside []string
	for _, server := range d.cfg.Servers {
		if server.Enabled && server.Transport == configs.TransportStdio && !server.Sandboxed() {
			outside = append(outside, server.Name)
		}
	}
	if outside != nil {
		d.Out.Line(wizard.Note, "Sandbox", "these servers have none, and run as you: "+strings.Join(outside, ", "), "sandbox = {} in an entry gives it one")
	}
}

func (d *Doctor) checkProxies(ctx context.Context) {
	dir := ipc.Dir(configs.UserDirs().Run)
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		d.fault("Sockets", err.Error(), "make "+string(dir)+" a folder that you can write to")
		return
	}
	proxies := dir.Look(ctx)
	if len(proxies) == 0 {
		d.Out.Line(wizard.Note, "Sockets", "no proxy is running; a client starts one")
	}
	for _, proxy := range proxies {
		switch {
		case proxy.Problem != "":
			d.fault("Proxy", proxy.ID+": "+proxy.Problem, "restart the client that started it")
		case proxy.Reload.Error != "":
			d.warn("Proxy", fmt.Sprintf("process %d still runs an older config: %s", proxy.PID, proxy.Reload.Error), "correct the file and save it")
		default:
			d.good("Proxy", "process %d answers, with %s", proxy.PID, cmp.Or(proxy.Config, "no config"))
		}
	}
	if dir.Paused() {
		d.warn("Pause", "every call that is not read-only is being held", "end the pause in the cockpit")
	}
}

func (d *Doctor) checkModel() {
	model := d.cfg.Routing.EmbeddingModel
	if !d.unplaced.AnyClient(func(c *configs.Config) bool { return c.Routing.MaxTools > 0 }) || model == "none" {
		d.Out.Line(wizard.Note, "Model", "is not needed with this config")
		return
	}
	switch err := d.Model(model); {
	case err == nil:
		d.good("Model", "%s", model)
	case model == configs.DefaultModel:
		d.warn("Model", "is not installed yet, so routing goes by keywords", "run 'spine model install'")
	default:
		d.fault("Model", err.Error(), "point routing.embedding_model at a folder with the model")
	}
}

func (d *Doctor) checkPlugins(ctx context.Context) {
	if !d.cfg.Plugins.Enabled {
		return
	}
	switch loaded, err := d.Plugins(ctx, d.cfg); {
	case err != nil:
		d.fault("Plugins", err.Error(), "correct that file, or add its name to plugins.deny_list")
	case len(loaded) == 0:
		d.warn("Plugins", "are on, but none is loaded from "+d.cfg.Plugins.Directory, "check plugins.directory and the two lists")
	default:
		d.good("Plugins", "%s", strings.Join(loaded, ", "))
	}
}
