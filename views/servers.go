package views

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Servers shows the health of each server, and its tools.
type Servers struct {
	env     *Env
	cursor  widget.Cursor[string]
	tools   *toolList
	inTools bool // the tools have the keys
}

// NewServers returns the screen.
func NewServers(env *Env) *Servers { return &Servers{env: env, tools: &toolList{env: env}} }

// Hear implements Screen.
func (s *Servers) Hear(ipc.News) {
	s.cursor.SetRows(idsOf(s.env.Servers, func(server *ipc.Server) string { return server.Name }))
}

// Refresh implements Screen.
func (*Servers) Refresh() {}

// selected returns the server under the cursor, and has its tools listed.
func (s *Servers) selected() (server ipc.Server, ok bool) {
	i, ok := s.cursor.Index()
	if ok {
		server = s.env.Servers[i]
	}
	s.inTools = s.inTools && ok
	s.tools.show(server.Name)
	return server, ok
}

// running returns the proxies that have this server.
func (e *Env) running(server string) []ipc.State {
	return slices.DeleteFunc(slices.Clone(e.Proxies), func(p ipc.State) bool {
		return !slices.ContainsFunc(p.Servers, func(s ipc.Server) bool { return s.Name == server })
	})
}

// Actions implements Layer.
func (s *Servers) Actions() []Action {
	server, ok := s.selected()
	proxies := s.env.running(server.Name)
	restart := Action{Name: "restart", Help: "restart the server", Hint: "restart", Danger: true, Disabled: unless(ok, nothingSelected),
		Confirm: fmt.Sprintf("Restart %s in %s? Its calls in flight end.", server.Name, widget.Count(len(proxies), "proxy")),
		Run: func() {
			s.env.Command("restarting "+server.Name, ipc.Command{Action: ipc.ActionRestart, Server: server.Name}, proxies...)
		}}
	if s.inTools {
		return append(s.tools.Actions(), Action{Name: "back", Help: "back to the servers", Hint: "servers", Run: func() { s.inTools = false }}, restart)
	}
	enter := func() { s.cursor.Move(0); s.inTools = true }
	filter, stderr := s.tools.filtering(), strings.Join(server.Stderr, "\n")
	return append([]Action{
		{Name: "open", Help: "go to its tools, to deny or hold them", Hint: "tools", Disabled: unless(ok, nothingSelected), Run: enter},
		restart,
		{Name: "filter", Help: "filter its tools", Disabled: unless(ok, nothingSelected), Run: func() { enter(); filter.Run() }},
		s.env.copying("its error and stderr", ok, func() string { return server.Error + "\n" + stderr }),
		{Name: "stderr", Help: "show all that is kept of its stderr", Hint: "stderr",
			Disabled: unless(len(server.Stderr) > 0, "it has written nothing"), Run: func() {
				s.env.openSheet("Stderr of "+server.Name, widget.Lines(themes.Plain, stderr))
				s.env.Sheet.pager.Move(farAway)
			}},
	}, moving(&s.cursor, "")...)
}

// Draw implements Layer.
func (s *Servers) Draw(width, height int) widget.Block {
	server, ok := s.selected()
	servers := list{
		box: widget.Box{Title: title("Servers"), Border: focus(!s.inTools && ok),
			Note: muted("slow from " + widget.Duration(s.env.Config.Latency.Warn.Duration()))},
		columns: serverColumns(),
		row:     s.row,
		empty:   s.env.noServers(),
	}
	top := min(len(s.env.Servers)+3, height/2)
	switch {
	case !ok:
		return drawList(&s.cursor, servers, width, height)
	case s.inTools && (s.tools.open || width < wide):
		return s.tools.Draw(width, height)
	case s.inTools:
		return widget.Stack(drawList(&s.cursor, servers, width, top), s.tools.Draw(width, height-top))
	}
	detail := pane{title(server.Name), nil, func(width, height int) widget.Block { return s.describe(server, width, height) }}
	if width < wide {
		return widget.Stack(drawList(&s.cursor, servers, width, top), across(width, height-top, detail))
	}
	left := int(float64(width) * toolsShare)
	return widget.Stack(drawList(&s.cursor, servers, width, top),
		widget.Beside(drawList(&s.tools.cursor, s.tools.list(false), left, height-top), across(width-left, height-top, detail)))
}

func serverColumns() []widget.Column {
	return []widget.Column{
		{Title: "SERVER", Width: 10, Grow: 1},
		{Title: "STATE", Width: 10},
		{Title: "TRANSPORT", Width: 15, Spare: 5},
		{Title: "TOOLS", Width: 5, Right: true, Spare: 3},
		{Title: "RESTARTS", Width: 8, Right: true, Spare: 1},
		{Title: "BREAKER", Width: 7, Spare: 2},
		{Title: "CALLS", Width: 6, Right: true, Spare: 4},
		{Title: "P50", Width: 6, Right: true},
		{Title: "P95", Width: 6, Right: true},
		{Title: "MAX", Width: 6, Right: true},
		{Width: 4},                     // OK or SLOW
		{Width: 20, Grow: 5, Spare: 6}, // its error
	}
}

func (s *Servers) row(i int, table widget.Table) widget.Line {
	server := s.env.Servers[i]
	return table.Row(plain(server.Name), serverState(server), muted(server.Transport), plain(widget.Number(server.Tools)),
		plain(widget.Number(server.Restarts)), breaker(server), plain(widget.Number(server.Calls)),
		latency(server, server.P50), latency(server, server.P95), latency(server, server.Max),
		speed(server), widget.Text(themes.Bad, server.Error))
}

func breaker(s ipc.Server) widget.Line {
	if s.BreakerOpen {
		return widget.Text(themes.Bad, "open")
	}
	return muted("closed")
}

func latency(s ipc.Server, d time.Duration) widget.Line {
	if s.Calls == 0 {
		return muted("–")
	}
	return plain(widget.Duration(d))
}

func (s *Servers) describe(server ipc.Server, width, height int) widget.Block {
	about := dotted(server.Transport, server.Revision, widget.Count(server.Restarts, "restart"), "breaker ")
	text := widget.Stack(
		fact("State", serverState(server).Add(themes.Muted, aside(about)).Join(breaker(server))),
		fact("Error", widget.Text(themes.Bad, server.Error)),
		fact("Tools", plain(widget.Number(server.Tools)).Add(themes.Muted, " · ").Join(cost(s.tools.all...))))
	for _, fault := range server.Faults {
		text = append(text, fact("Fault", widget.Text(themes.Warn, fault))...)
	}
	if server.State == ipc.ServerLogin {
		text = append(text, fact("Next", plain("run: spine login "+server.Name))...)
	}
	if proxies := s.env.running(server.Name); len(proxies) > 1 {
		for _, proxy := range proxies {
			own := proxy.Servers[slices.IndexFunc(proxy.Servers, func(own ipc.Server) bool { return own.Name == server.Name })]
			where := dotted(ProxyName(proxy), Clients(proxy), widget.Count(own.Calls, "call"))
			text = append(text, fact("Proxy", serverState(own).Add(themes.Muted, aside(where)))...)
		}
	}
	text = text.Wrap(width)
	stderr := widget.Lines(themes.Muted, strings.Join(server.Stderr, "\n")).Wrap(width)
	if len(stderr) == 0 {
		stderr = widget.Block{muted("It has written nothing.")}
	}
	room := max(height-len(text)-2, 0)
	return widget.Stack(text, section("Stderr", stderr[max(len(stderr)-room, 0):]))
}
