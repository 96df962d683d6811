package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/ipc"
	"spine/store/event"
	"spine/themes"
	"spine/views"
	"spine/views/widget"
)

// Below this size a request could not be read, so none is shown or decided.
const minWidth, minHeight = 40, 12

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

func (m *model) View() tea.View {
	view := tea.View{Content: m.frame().Paint(m.theme), AltScreen: true, WindowTitle: "spine"}
	if n := len(m.env.Waiting()); n > 0 {
		view.WindowTitle = fmt.Sprintf("(%d) approval waiting - spine", n)
	} else if m.paused {
		view.WindowTitle = "paused - spine"
	}
	return view
}

func (m *model) frame() widget.Block {
	if m.tooSmall() {
		plea := widget.Text(themes.Warn, fmt.Sprintf("spine needs %d×%d or more", minWidth, minHeight))
		return widget.Block{plea}.Centre(m.width, m.height)
	}
	var head widget.Block
	if !m.welcoming() {
		head = widget.Stack(widget.Block{m.header(), m.tabBar()}, m.banners())
	}
	foot := widget.Block{m.footer()}
	if input, ok := m.env.Input.(views.InputWithAdvice); ok {
		foot = widget.Stack(input.Advice(m.width), foot)
	}
	height := m.height - len(head) - len(foot)
	body := m.base().Draw(m.width, height).Fit(m.width, height)
	if sheet := m.env.Sheet(); sheet != nil {
		body = body.Under(sheet.Draw(m.width, height))
	}
	if m.overlay() == m.prompt {
		body = body.Under(m.prompt.Draw(m.width, height))
	}
	return widget.Stack(head, body, foot).Fit(m.width, m.height)
}

func (m *model) header() widget.Line {
	status := widget.Text(themes.Warn, "○ no proxy")
	if n := len(m.env.Proxies); n > 0 {
		clients := cmp.Or(views.Clients(m.env.Proxies...), "no client yet")
		status = widget.Text(themes.Good, "● "+widget.Count(n, "proxy")).Add(themes.Muted, " · "+clients)
	}
	path := []rune(views.Tilde(m.env.Config.Path))
	if extra := len(path) - m.width*2/5; extra > 0 {
		path = append([]rune("…"), path[extra+1:]...)
	}
	name := widget.Text(themes.Badge, " spine ")
	if m.env.Project != "" {
		name = name.Add(themes.Notice, " only "+event.ProjectName(m.env.Project)+" ")
	}
	return name.Add(themes.Plain, " ").Join(status).
		Spread(widget.Text(themes.Muted, " "+string(path)+" "), m.width)
}

// tabStyle is one way to fit the tabs into a line.
type tabStyle struct {
	gap     string // around each name
	letters int    // a longer name is cut, unless its screen is shown
	waiting string // the name of Approvals while calls wait
}

// tabBar names every screen as fully as there is room for.
func (m *model) tabBar() (bar widget.Line) {
	for _, style := range []tabStyle{{" ", 10, "Approvals"}, {"", 10, "Approvals"}, {"", 10, "Held"}, {"", 7, "Held"}, {"", 0, "Held"}} {
		bar = m.tabsIn(style)
		if bar.Width() <= m.width {
			break
		}
	}
	return bar
}

func (m *model) tabsIn(style tabStyle) (bar widget.Line) {
	for i, tab := range m.tabs {
		key, name, role := m.env.Keys.Of(tab.action), " "+tab.name, themes.Plain
		if n := len(m.env.Waiting()); tab.Screen == m.approvals && n > 0 {
			name, role = fmt.Sprintf(" %s(%d)", style.waiting, n), themes.Warn|themes.Strong
		} else if i != m.current && len(name) > style.letters {
			name = name[:min(style.letters, len(" Secu"))]
		}
		if i == m.current {
			bar = bar.Join(widget.Text(themes.Accent, "["+key+name+"]").With(themes.Strong | themes.Selected))
			continue
		}
		if style.gap != "" || i > 0 && i != m.current+1 { // a bracket parts them too
			key = " " + key
		}
		bar = bar.Add(themes.Muted, key).Add(role, name+style.gap)
	}
	return bar
}

// banners returns the most pressing things that hold on every screen.
func (m *model) banners() (lines widget.Block) {
	add := func(role themes.Role, text string) {
		line := widget.Text(role, " "+text)
		lines = append(lines, line.Add(role, strings.Repeat(" ", max(m.width-line.Width(), 0))))
	}
	key := m.env.Keys.Of
	if waiting := m.env.Waiting(); len(waiting) > 0 && m.shownHold() == nil {
		next := "press " + key("approvals") + " to decide"
		if m.env.Input != nil || m.covered() {
			next = "it is shown when you are done here"
		}
		add(themes.Notice, fmt.Sprintf("◆ Waiting for approval: %s · %s", cmp.Or(waiting[0].Question, waiting[0].Tool), next))
	}
	if m.paused {
		add(themes.Notice, "‖ PAUSED: every call that is not read-only is held · "+key("pause")+" resumes")
	}
	if err := m.env.ConfigError; err != nil && m.screen() != m.editor {
		problem, _, _ := strings.Cut(err.Error(), "\n")
		if first, ok := errors.AsType[*configs.Error](err); ok {
			problem = fmt.Sprintf("line %d: %s", first.Line, first.Message)
		}
		add(themes.Bad, "✗ The config is not in force ("+key("config")+" opens it): "+problem)
	}
	if i := slices.IndexFunc(m.env.Proxies, func(p ipc.State) bool { return p.Problem != "" }); i >= 0 {
		add(themes.Bad, "✗ A proxy cannot be watched: "+m.env.Proxies[i].Problem)
	}
	if advice := views.TrustAdvice(m.untrusted, m.env.Proxies...); advice != "" {
		add(themes.Warn, "! "+advice)
	}
	if advice := views.RestartAdvice(m.env.Proxies...); advice != "" {
		add(themes.Warn, "! "+advice)
	}
	if len(m.env.Proxies) == 0 {
		state := "No proxy is running"
		if !m.lostAt.IsZero() {
			state = "The proxy went away at " + widget.Clock(m.lostAt, time.Now())
		}
		add(themes.Warn, state+". Start your client, or press "+key("start_proxy")+" to start one.")
	}
	return lines[:min(len(lines), m.height/8)]
}

func (m *model) footer() widget.Line {
	switch {
	case m.message != nil:
		return *m.message
	case m.env.Input != nil:
		return m.env.Input.Footer(m.width)
	case m.env.Sheet() != nil && m.overlay() != m.prompt:
		return m.env.Keys.Hints(m.localActions(), m.width)
	}
	local, global := m.localActions(), m.globalActions()
	if m.overlay() == m.prompt { // it has the keys that decide in it
		local = slices.DeleteFunc(local, func(a views.Action) bool { return a.KeyOnly })
	}
	right := m.env.Keys.Hints(global, max(m.width-m.env.Keys.Hints(local, m.width).Width(), len(" ? help  : actions ")))
	return m.env.Keys.Hints(local, m.width-right.Width()).Spread(right, m.width)
}
