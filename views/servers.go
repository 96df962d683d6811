package views

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Servers shows the servers of the config and of the proxies, their health and their tools.
type Servers struct {
	env     *Env
	manager ServerManager
	cursor  widget.Cursor[string]
	rows    []serverRow
	tools   *toolList
	wanted  string // one to select when it appears
	inTools bool   // the tools have the keys

	configured query[configured]
	asked      configuredKey
}

// serverRow is a server as the proxies report it, as the config has it, or both.
type serverRow struct {
	ipc.Server
	entry *configs.Server // nil if only another config has it
}

// The states of a server that no proxy runs.
const (
	serverStopped = "stopped"
	serverOff     = "off"
)

// configured is what is known of servers without a proxy.
type configured struct {
	place   project.Project
	config  *configs.Config  // with each server placed in a project
	servers []configs.Server // with those of the project's own file
	tools   []ipc.Tool       // as they were last listed
}

// configuredKey holds all that configured follows from. A proxy that ends may have cached new tools.
type configuredKey struct {
	config  *configs.Config
	project string
	running int
}

// NewServers returns the screen.
func NewServers(env *Env, manager ServerManager) *Servers {
	s := &Servers{env: env, manager: manager}
	s.tools = &toolList{env: env, folder: s.folderFor}
	return s
}

// Receive implements Screen.
func (s *Servers) Receive(ipc.News) {
	known := s.configured.value
	s.rows, s.tools.cached = nil, known.tools
	for i, entry := range known.servers {
		row := serverRow{ipc.Server{Name: entry.Name, Transport: entry.Transport, State: serverStopped}, &known.servers[i]}
		if at := slices.IndexFunc(s.env.Servers, func(live ipc.Server) bool { return live.Name == entry.Name }); at >= 0 {
			row.Server = s.env.Servers[at]
		} else if !entry.Enabled || s.env.Project != "" && !entry.UsedIn(known.place) {
			row.State = serverOff
		} else {
			row.Tools = len(toolsOf(entry.Name, known.tools))
		}
		s.rows = append(s.rows, row)
	}
	for _, live := range s.env.Servers {
		if !slices.ContainsFunc(s.rows, func(row serverRow) bool { return row.Name == live.Name }) {
			s.rows = append(s.rows, serverRow{Server: live})
		}
	}
	s.cursor.SetRows(idsOf(s.rows, func(row *serverRow) string { return row.Name }))
	if i := slices.IndexFunc(s.rows, func(row serverRow) bool { return row.Name == s.wanted }); i >= 0 {
		s.wanted = ""
		s.cursor.Top()
		s.cursor.Move(i)
	}
}

// Refresh implements Screen.
func (s *Servers) Refresh() {
	key, live := configuredKey{s.env.Config, s.env.Project, len(s.env.Servers)}, s.env.Servers
	if key == s.asked {
		return
	}
	s.asked = key
	s.configured.run(s.env, func(context.Context) (known configured, err error) {
		known.place = project.Current()
		if key.project != "" {
			known.place = project.Find(key.project)
		}
		cfg := key.config.With(key.config.ProjectFile(known.place))
		known.servers, known.config = cfg.Servers, cfg.Everywhere(known.place)
		if slices.ContainsFunc(cfg.Servers, func(entry configs.Server) bool {
			return entry.Enabled && !slices.ContainsFunc(live, func(s ipc.Server) bool { return s.Name == entry.Name })
		}) {
			known.tools, err = s.manager.CachedTools(known.config)
		}
		return known, err
	}, func() { s.Receive(ipc.News{}) })
}

// selected returns the server under the cursor, and has its tools listed.
func (s *Servers) selected() (server serverRow, ok bool) {
	i, ok := s.cursor.Index()
	if ok {
		server = s.rows[i]
	}
	s.inTools = s.inTools && ok
	s.tools.show(server.Name)
	return server, ok
}

// folderFor returns where a server is tried while no proxy runs it.
func (s *Servers) folderFor(server string) string {
	known := s.configured.value
	if i := slices.IndexFunc(known.servers, func(entry configs.Server) bool { return entry.Name == server }); i >= 0 && s.env.Project == "" {
		return known.servers[i].Place(known.place).Folder
	}
	return s.env.Project
}

func runs(p ipc.State, server string) bool {
	return slices.ContainsFunc(p.Servers, func(s ipc.Server) bool { return s.Name == server })
}

// running returns the proxies that have this server, in the project that is shown.
func (e *Env) running(server string) []ipc.State {
	return where(e.projectProxies(), func(p ipc.State) bool { return runs(p, server) })
}

// Actions implements Layer.
func (s *Servers) Actions() []Action {
	server, ok := s.selected()
	proxies := s.env.running(server.Name)
	restart := Action{Name: "restart", Help: "restart a server", Hint: "restart", Danger: true,
		Confirm: fmt.Sprintf("Restart %s in %s? Its calls in flight end.", server.Name, widget.Count(len(proxies), "proxy")),
		Run: func() {
			s.env.Command("restarting "+server.Name, ipc.Command{Action: ipc.ActionRestart, Server: server.Name}, proxies...)
		}}
	if len(proxies) == 0 {
		restart = s.checkAction(server)
	}
	stderr := strings.Join(server.Stderr, "\n")
	log := Action{Name: "stderr", Help: "show all that is kept of a server's stderr", Hint: "stderr", Run: func() {
		s.env.openSheet("Stderr of "+server.Name, widget.Lines(themes.Plain, stderr)).pager.Move(toTheEnd)
	}}.onlyIf(stderr != "", "it has written nothing")
	managing := s.manageActions(server, ok)
	if s.inTools {
		for i := range managing {
			managing[i].Hint = ""
		}
		back := Action{Name: "back", Help: "back to the servers", Hint: "servers", Run: func() { s.inTools = false }}
		return slices.Concat(s.tools.Actions(), []Action{back, restart, log}, managing)
	}
	enter := func() {
		s.cursor.Move(0)
		s.inTools = true
	}
	filter := s.tools.filterAction()
	return slices.Concat(
		[]Action{{Name: "open", Help: "go to its tools, to try, deny or hold them", Hint: "tools", Disabled: unless(ok, nothingSelected), Run: enter}},
		managing,
		[]Action{
			restart, log,
			{Name: "filter", Help: "filter its tools", Disabled: unless(ok, nothingSelected), Run: func() { enter(); filter.Run() }},
			s.env.copyAction("its error and stderr", ok, func() string { return server.Error + "\n" + stderr }),
		},
		moveActions(&s.cursor, ""),
		disabled("first go to a server's tools, with "+s.env.Keys.Of("open"), s.tools.toolActions()...))
}
