package views

import (
	"context"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// ServerManager does for the Servers screen what needs a proxy or the network. Its methods block.
type ServerManager interface {
	// CachedTools returns the tools that the servers of cfg last listed. It starts none.
	CachedTools(cfg *configs.Config) ([]ipc.Tool, error)
	// Check starts one server of cfg, lists its tools for CachedTools, and stops it.
	Check(ctx context.Context, cfg *configs.Config, server string) (ipc.Server, error)
	// Add checks a server, and only then writes it into cfg's file. The status has an Error if it does not start.
	Add(ctx context.Context, cfg *configs.Config, server NewServer, ask func(what string, secret bool) (string, error)) (ipc.Server, error)
	// Login shows the address to open, with a code to enter there if there is one, and takes a pasted address.
	Login(ctx context.Context, in project.Project, server string, show func(address, code string), pasted <-chan string) (advice string, err error)
}

// managing returns the actions that change the config's servers.
func (s *Servers) managing(row serverRow, selected bool) []Action {
	cfg, name := s.env.Config, row.Name
	add := Action{Name: "add_server", Help: "add a server: from a profile, a command or a URL", Hint: "add", Standalone: true, Run: s.pickNew}
	edits := []Action{
		{Name: "switch_server", Help: "switch a server on or off, everywhere or for one project", Hint: "on/off", Run: func() { s.pickSwitch(*row.entry) }},
		s.sandboxing(row),
		{Name: "remove_server", Help: "remove a server from the config", Hint: "remove", Danger: true,
			Confirm: "Remove " + name + " from " + configs.FileName + "? Its denials and its secrets stay.",
			Run: func() {
				s.edit("removed "+name, func(data []byte) ([]byte, error) { return configs.RemoveServer(data, name) })
			}},
	}
	login := Action{Name: "login", Help: "log in to a remote server", Hint: "log in", Run: func() { s.login(name) }}
	if row.entry == nil || row.Transport == configs.TransportStdio {
		login = dormant("only a server of this config with a url has a login", login)[0]
	}
	switch {
	case s.env.ConfigError != nil || cfg.Path == "":
		return dormant("it needs a valid config", append(edits, add, login)...)
	case !selected:
		edits = dormant(nothingSelected, edits...)
	case row.entry == nil:
		edits = dormant("it comes from another config than this cockpit's", edits...)
	case cfg.Server(name) == nil:
		edits = dormant("it is in the project's own "+configs.FileName+": edit that, and run spine trust", edits...)
	}
	if row.State == ipc.ServerLogin {
		return slices.Concat([]Action{login, add}, edits)
	}
	return slices.Concat([]Action{add}, edits, []Action{login})
}

func (s *Servers) edit(done string, edit func(data []byte) ([]byte, error)) {
	path := s.env.Config.Path
	s.env.Try(done, func(context.Context) error { return configs.EditFile(path, edit) })
}

// checking returns the action that stands for a restart while no proxy runs a server.
func (s *Servers) checking(row serverRow) Action {
	action := Action{Name: "restart", Help: "start a server once, to check it and list its tools", Hint: "check", Run: func() { s.check(row.Name) }}
	if row.State != serverStopped {
		return dormant("no server that is switched on is selected", action)[0]
	}
	return action
}

func (s *Servers) check(name string) {
	cfg := s.configured.value.config
	s.env.await("Check "+name, startingServer, func(ctx context.Context, _ *Sheet, _ func(func())) func() {
		status, err := s.manager.Check(ctx, cfg, name)
		return func() {
			s.asked = configuredKey{}
			s.Refresh()
			switch {
			case status.State == ipc.ServerLogin:
				s.env.Say(themes.Warn, "! "+name+" needs a login: press "+s.env.Keys.Of("login"))
			case status.Error != "":
				s.env.openSheet(name+" does not start", describeFailure(status.Error, status.Stderr))
			default:
				s.env.Conclude(name+" starts, and has "+widget.Count(status.Tools, "tool"), err)
			}
		}
	})
}

const startingServer = "Starting it, to check it. A first start may have to download it…"

func describeFailure(cause string, stderr []string) widget.Block {
	return widget.Stack(widget.Lines(themes.Bad, cause), section("Stderr", widget.Lines(themes.Muted, strings.Join(stderr, "\n"))))
}

func (s *Servers) sandboxing(row serverRow) Action {
	on, done := true, "sandboxed "+row.Name
	action := Action{Name: "sandbox", Help: "sandbox a server, or take it out of its sandbox", Hint: "sandbox",
		Confirm: "Sandbox " + row.Name + "? It restarts, and then reaches only its own folders and the hosts that you allow."}
	if row.entry.Sandboxed() {
		on, done = false, row.Name+" is out of its sandbox"
		action.Hint, action.Danger, action.Confirm = "unsandbox", true, "Take "+row.Name+" out of its sandbox? It restarts, and can then reach all that you can."
	}
	action.Run = func() {
		s.edit(done, func(data []byte) ([]byte, error) { return configs.SetSandbox(data, row.Name, on) })
	}
	if row.Transport != configs.TransportStdio {
		return dormant("it runs on another machine", action)[0]
	}
	return action
}

// pickSwitch offers to switch a server to the other state: everywhere, or in one project.
func (s *Servers) pickSwitch(entry configs.Server) {
	choice := func(isOn bool, where, root string) Choice {
		state := "on"
		if isOn {
			state = "off"
		}
		return Choice{Name: "Switch it " + state + " " + where, Detail: Tilde(root), Run: func() {
			s.edit("switched "+entry.Name+" "+state+" "+where, func(data []byte) ([]byte, error) {
				return configs.SwitchServer(data, entry.Name, root, !isOn)
			})
		}}
	}
	everywhere := choice(entry.Enabled, "everywhere", "")
	if !entry.Enabled && (entry.Projects != nil || entry.ExceptProjects != nil) {
		everywhere = choice(false, "again, where it was", "")
	}
	picker := s.env.Pick("Switch "+entry.Name, everywhere)
	if !entry.Enabled {
		return
	}
	s.env.withProjects(func(paths []string) {
		for _, path := range paths {
			picker.add(choice(entry.UsedIn(project.Find(path)), "in "+event.ProjectName(path), path))
		}
	})
}

// await shows a sheet until work ends. Closing the sheet cancels the work.
func (e *Env) await(title, doing string, work func(ctx context.Context, sheet *Sheet, onLoop func(func())) (then func())) {
	sheet := e.openSheet(title, widget.Lines(themes.Accent, "◐ "+doing))
	remove := sheet.close
	cancel := e.begin(func(ctx context.Context, onLoop func(func())) {
		then := work(ctx, sheet, onLoop)
		if ctx.Err() == nil {
			onLoop(remove)
			onLoop(then)
		}
	})
	sheet.yields = true
	sheet.close = func() {
		cancel()
		remove()
	}
}

func (s *Servers) login(name string) {
	place, pasted := s.configured.value.place, make(chan string, 1)
	s.env.await("Log in to "+name, "Asking the server how to log in…", func(ctx context.Context, sheet *Sheet, onLoop func(func())) func() {
		advice, err := s.manager.Login(ctx, place, name, func(address, code string) {
			onLoop(func() { s.showLogin(sheet, address, code, pasted) })
		}, pasted)
		return func() {
			if err != nil {
				s.env.openSheet("The login to "+name+" did not happen", widget.Lines(themes.Warn, err.Error()))
				return
			}
			if advice != "" {
				s.env.openSheet("Logged in to "+name, widget.Lines(themes.Warn, advice))
			}
			s.env.Command("logged in to "+name, ipc.Command{Action: ipc.ActionRestart, Server: name}, s.env.awaitingLogin(name)...)
		}
	})
}

func (e *Env) awaitingLogin(server string) []ipc.State {
	return slices.DeleteFunc(slices.Clone(e.Proxies), func(p ipc.State) bool {
		return p.Remote || !slices.ContainsFunc(p.Servers, func(s ipc.Server) bool { return s.Name == server && s.State == ipc.ServerLogin })
	})
}

func (s *Servers) showLogin(sheet *Sheet, address, code string, pasted chan<- string) {
	text := widget.Block{plain("Finish the login in your browser. If none has opened, copy this address into one:"), nil, widget.Text(themes.Accent, address)}
	sheet.actions = []Action{s.env.copying("the address", true, func() string { return address })}
	if code != "" {
		sheet.pager.Show(address, widget.Stack(text, widget.Block{nil}, fact("Code", title(code))))
		return
	}
	sheet.pager.Show(address, append(text, nil,
		muted("If the browser is on another machine, its last page will not load: press "+s.env.Keys.Of("open")+", and paste that page's address.")))
	sheet.actions = append(sheet.actions, Action{Name: "open", Help: "paste the address that the browser ended at", Hint: "paste an address", Run: func() {
		form := widget.NewForm(widget.Question{Title: "The address that the browser ended at"})
		s.env.openForm(sheet.title, form, func(complete bool) {
			if complete && len(pasted) == 0 {
				pasted <- form.Questions[0].Answer
			}
		})
	}})
}
