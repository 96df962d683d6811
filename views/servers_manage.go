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

// manageActions returns the actions that change the config's servers.
func (s *Servers) manageActions(row serverRow, selected bool) []Action {
	cfg, name := s.env.Config, row.Name
	add := Action{Name: "add_server", Help: "add a server: from a profile, a command or a URL", Hint: "add", Standalone: true, Run: s.pickNew}
	edits := []Action{
		{Name: "switch_server", Help: "switch a server on or off, everywhere or for one project", Hint: "on/off", Run: func() { s.pickSwitch(*row.entry) }},
		s.sandboxAction(row),
		{Name: "remove_server", Help: "remove a server from the config", Hint: "remove", Danger: true,
			Confirm: "Remove " + name + " from " + configs.FileName + "? Its denials and its secrets stay.",
			Run: func() {
				s.env.editConfig("removed "+name, func(data []byte) ([]byte, error) { return configs.RemoveServer(data, name) })
			}},
	}
	login := Action{Name: "login", Help: "log in to a remote server", Hint: "log in", Run: func() { s.login(name) }}
	login = login.onlyIf(row.entry != nil && row.Transport != configs.TransportStdio, "only a server of this config with a url has a login")
	switch {
	case s.env.ConfigError != nil || cfg.Path == "":
		return disabled("it needs a valid config", append(edits, add, login)...)
	case !selected:
		edits = disabled(nothingSelected, edits...)
	case row.entry == nil:
		edits = disabled("it comes from another config than this cockpit's", edits...)
	case cfg.Server(name) == nil:
		edits = disabled("it is in the project's own "+configs.FileName+": edit that, and run spine trust", edits...)
	}
	if row.State == ipc.ServerLogin {
		return slices.Concat([]Action{login, add}, edits)
	}
	return slices.Concat([]Action{add}, edits, []Action{login})
}

// checkAction returns the action that stands for a restart while no proxy runs a server.
func (s *Servers) checkAction(row serverRow) Action {
	action := Action{Name: "restart", Help: "start a server once, to check it and list its tools", Hint: "check", Run: func() { s.check(row.Name) }}
	return action.onlyIf(row.State == serverStopped, "no server that is switched on is selected")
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

func (s *Servers) sandboxAction(row serverRow) Action {
	on, done := true, "sandboxed "+row.Name
	action := Action{Name: "sandbox", Help: "sandbox a server, or take it out of its sandbox", Hint: "sandbox",
		Confirm: "Sandbox " + row.Name + "? It restarts, and then reaches only its own folders and the hosts that you allow."}
	if row.entry.Sandboxed() {
		on, done = false, row.Name+" is out of its sandbox"
		action.Hint, action.Danger, action.Confirm = "unsandbox", true, "Take "+row.Name+" out of its sandbox? It restarts, and can then reach all that you can."
	}
	action.Run = func() {
		s.env.editConfig(done, func(data []byte) ([]byte, error) { return configs.SetSandbox(data, row.Name, on) })
	}
	return action.onlyIf(row.Transport == configs.TransportStdio, "it runs on another machine")
}

// pickSwitch offers to switch a server to the other state: everywhere, or in one project.
func (s *Servers) pickSwitch(entry configs.Server) {
	choice := func(isOn bool, scope, root string) Choice {
		state := "on"
		if isOn {
			state = "off"
		}
		return Choice{Name: "Switch it " + state + " " + scope, Detail: Tilde(root), Run: func() {
			s.env.editConfig("switched "+entry.Name+" "+state+" "+scope, func(data []byte) ([]byte, error) {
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
