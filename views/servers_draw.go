package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"spine/configs"
	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Draw implements Layer.
func (s *Servers) Draw(width, height int) widget.Block {
	server, ok := s.selected()
	servers := list{
		box: widget.Box{Title: title("Servers"), Border: focus(!s.inTools && ok),
			Note: muted("slow from " + widget.Duration(s.env.Config.Latency.Warn.Duration()))},
		columns: serverColumns(),
		row:     s.row,
		empty:   notice("No servers", "Press "+s.env.Keys.Of("add_server")+" to add one, or run spine setup."),
	}
	if !s.configured.loaded {
		servers.empty = notice("Loading…", "Reading the config.")
	}
	top := min(len(s.rows)+3, height/2)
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
		{Title: "SERVER", Width: 12, Grow: 1},
		{Title: "STATE", Width: 10},
		{Title: "TRANSPORT", Width: 9, Spare: 10},
		{Title: "SANDBOX", Width: 7, Spare: 3},
		{Title: "MEMORY", Width: 7, Right: true, Spare: 1},
		{Title: "SHARED", Width: 6, Right: true, Spare: 2},
		{Title: "TOOLS", Width: 5, Right: true, Spare: 4},
		{Title: "RESTARTS", Width: 8, Right: true, Spare: 5},
		{Title: "BREAKER", Width: 7, Spare: 9},
		{Title: "CALLS", Width: 6, Right: true, Spare: 8},
		{Title: "P50", Width: 6, Right: true, Spare: 6},
		{Title: "P95", Width: 6, Right: true},
		{Title: "MAX", Width: 6, Right: true, Spare: 7},
		{Width: 4},                      // OK or SLOW
		{Width: 20, Grow: 5, Spare: 11}, // its error
	}
}

func (s *Servers) row(i int, table widget.Table) widget.Line {
	row := s.rows[i]
	server, copies := row.Server, s.env.copiesOf(row.Name)
	memory, shared := muted("–"), muted("–")
	var bytes int64
	var windows int
	for _, c := range copies {
		bytes, windows = bytes+c.Memory, max(windows, len(c.Windows))
	}
	if bytes > 0 {
		memory = plain(size(bytes))
	}
	if windows > 1 {
		shared = plain(fmt.Sprint("by ", windows))
	}
	return table.Row(plain(server.Name), serverState(server), muted(strings.TrimPrefix(server.Transport, "streamable-")), row.sandboxMark(),
		memory, shared, plain(widget.Number(server.Tools)), plain(widget.Number(server.Restarts)), breaker(server), plain(widget.Number(server.Calls)),
		latency(server, server.P50), latency(server, server.P95), latency(server, server.Max),
		speed(server), widget.Text(themes.Bad, server.Error))
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func (r serverRow) sandboxMark() widget.Line {
	switch {
	case r.Sandbox != nil && r.Sandbox.Level == "none":
		return widget.Text(themes.Bad, "✗ none")
	case r.Sandbox != nil && len(r.Sandbox.Gaps) > 0:
		return widget.Text(themes.Warn, "! gaps")
	case r.Sandbox != nil || r.entry.Sandboxed():
		return widget.Text(themes.Good, "✓ on")
	case r.Transport == configs.TransportStdio:
		return muted("off")
	}
	return muted("–")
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

// serverCopy is a server as one proxy has it.
type serverCopy struct {
	ipc.Server
	proxy ipc.State
}

// copiesOf returns each proxy's entry for a server, but only one for a process that several share.
func (e *Env) copiesOf(name string) (copies []serverCopy) {
	for _, proxy := range e.running(name) {
		own := proxy.Servers[slices.IndexFunc(proxy.Servers, func(own ipc.Server) bool { return own.Name == name })]
		if own.PID == 0 || !slices.ContainsFunc(copies, func(c serverCopy) bool { return c.PID == own.PID && c.proxy.Host == proxy.Host }) {
			copies = append(copies, serverCopy{own, proxy})
		}
	}
	return copies
}

func (c serverCopy) describe() widget.Line {
	users, process := cmp.Or(Clients(c.proxy), ProxyName(c.proxy)), ""
	if len(c.Windows) > 1 {
		var names []string
		for _, window := range c.Windows {
			names = append(names, cmp.Or(sessionName(window.Client, window.Project), "proxy "+window.Proxy))
		}
		users = "shared by " + strings.Join(names, ", ")
	}
	if c.PID != 0 {
		process = dotted(fmt.Sprint("pid ", c.PID), unless(c.Memory == 0, size(c.Memory)))
	}
	return serverState(c.Server).Add(themes.Muted, aside(process)).Add(themes.Plain, aside(users))
}

func (s *Servers) describe(row serverRow, width, height int) widget.Block {
	server, copies := row.Server, s.env.copiesOf(row.Name)
	state := serverState(server).Add(themes.Muted, aside(dotted(server.Transport, server.Revision, widget.Count(server.Restarts, "restart"), "breaker "))).Join(breaker(server))
	tools := plain(widget.Number(server.Tools)).Add(themes.Muted, " · ").Join(cost(s.tools.all...))
	if len(copies) == 0 {
		state = serverState(server).Add(themes.Muted, aside(dotted(server.Transport, "no proxy runs it")))
		tools = tools.Add(themes.Muted, " · as it last listed them")
	}
	if len(copies) == 0 && server.Tools == 0 {
		tools = muted("not known" + unless(server.State == serverOff, ": press "+s.env.Keys.Of("restart")+" to list them"))
	}
	if err := s.configured.err; err != nil && len(copies) == 0 {
		tools = widget.Text(themes.Bad, firstLine(err))
	}
	text := widget.Stack(fact("State", state), fact("Error", widget.Text(themes.Bad, server.Error)))
	if server.State == ipc.ServerLogin {
		text = append(text, fact("Next", plain("press "+s.env.Keys.Of("login")+", or run: spine login "+server.Name))...)
	}
	text = widget.Stack(text, fact("Tools", tools), describeScope(row.entry))
	for _, fault := range server.Faults {
		text = append(text, fact("Fault", widget.Text(themes.Warn, fault))...)
	}
	for _, c := range copies {
		text = append(text, fact("Used by", c.describe())...)
	}
	text = widget.Stack(text, describeSandbox(server.Sandbox)).Wrap(width)
	stderr := widget.Lines(themes.Muted, strings.Join(server.Stderr, "\n")).Wrap(width)
	room := max(height-len(text)-2, 0)
	return widget.Stack(text, section("Stderr", stderr[max(len(stderr)-room, 0):]))
}

// describeScope says for whom and where the config has a server switched on.
func describeScope(entry *configs.Server) widget.Block {
	if entry == nil {
		return nil
	}
	names := func(list []string) widget.Line {
		var short []string
		for _, name := range list {
			short = append(short, Tilde(name))
		}
		return plain(strings.Join(short, ", "))
	}
	return widget.Stack(fact("Only for", names(entry.Clients)), fact("Only in", names(entry.Projects)), fact("Off in", names(entry.ExceptProjects)))
}

func describeSandbox(box *ipc.Sandbox) widget.Block {
	if box == nil {
		return nil
	}
	text := fact("Sandbox", plain(box.Level).Add(themes.Muted, aside(cmp.Or(strings.Join(box.Hosts, ", "), "no hosts"))))
	for _, gap := range box.Gaps {
		text = append(text, fact("Gap", widget.Text(themes.Warn, gap))...)
	}
	for _, t := range box.Traffic {
		line := plain(t.Host).Add(themes.Muted, aside(dotted(widget.Count(t.Connections, "connection"), "↑ "+size(t.Sent), "↓ "+size(t.Received))))
		if t.Refused > 0 {
			line = line.Add(themes.Warn, aside(widget.Number(t.Refused)+" refused"))
		}
		text = append(text, fact("Traffic", line)...)
	}
	return text
}
