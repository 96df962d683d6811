package app

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"spine/configs"
	"spine/ipc"
	"spine/store/changes"
	"spine/themes"
	"spine/views"
)

// tab is a screen with the action that shows it.
type tab struct {
	views.Screen
	name, action string
}

type model struct {
	loop
	attachment
	options    Options
	env        *views.Env
	nextAction NextAction
	untrusted  string // why this folder's own spine.toml does not run

	tabs      []tab
	current   int
	approvals *views.Approvals
	editor    *views.Config
	request   *views.Request
	prompt    *views.Prompt

	width, height int
	dark          bool // the terminal's background
	fewColors     bool // it has 16 or none
	theme         *themes.Theme
	ticking       bool
}

func newModel(ctx context.Context, options Options) *model {
	m := &model{loop: loop{ctx: ctx}, options: options, dark: true}
	env := &views.Env{Loop: &m.loop, Bus: options.Client, Caller: options.Caller, Store: options.Store}
	m.env, m.request = env, views.NewRequest(env)
	m.prompt, m.approvals, m.editor = views.NewPrompt(env, m.request), views.NewApprovals(env, m.request), views.NewConfig(env)
	history := views.NewChanges(env, options.Changes)
	m.tabs = []tab{
		{views.NewOverview(env), "Overview", "overview"},
		{views.NewCalls(env), "Calls", "calls"},
		{m.approvals, "Approvals", "approvals"},
		{views.NewSecurity(env), "Security", "security"},
		{views.NewServers(env, options.Servers), "Servers", "servers"},
		{views.NewBudget(env, options.Servers), "Budget", "budget"},
		{m.editor, "Config", "config"},
		{history, "Changes", "changes"},
	}
	env.ShowChange = func(id changes.ID) {
		history.Show(id)
		m.showScreen(history)
	}
	env.ShowConfig = func(line int) {
		m.showScreen(m.editor)
		m.editor.GoTo(line)
	}
	m.configure(options.Config, options.ConfigError)
	return m
}

func (m *model) Init() tea.Cmd {
	m.Do(tea.RequestBackgroundColor)
	m.receive(m.options.Client.Take())
	m.listen()
	m.everyMinute()
	return m.flush()
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case func():
		msg()
	case tea.KeyPressMsg, tea.PasteMsg:
		m.input(msg)
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		m.dark = msg.IsDark()
		m.pickTheme()
	case tea.ColorProfileMsg:
		m.fewColors = msg.Profile < colorprofile.ANSI256
		m.pickTheme()
	}
	m.request.Show(m.shownHold())
	if m.counting() {
		m.once(&m.ticking, untilNext(time.Second), func() {})
	}
	return m, m.flush()
}

// configure takes the config as it now stands. An invalid one changes nothing.
func (m *model) configure(cfg *configs.Config, err error) {
	m.env.ConfigError = err
	if cfg != nil {
		m.env.Config, m.env.Keys = cfg, views.NewKeys(cfg.UI)
		m.pickTheme()
	}
	if m.width > 0 && !m.welcoming() { // the first time, Init does it
		m.screen().Refresh()
	}
}

// pickTheme takes ansi where colours are few, since it dims by faint text where the others use grey.
func (m *model) pickTheme() {
	name := m.env.Config.UI.Theme
	if m.fewColors {
		name = "ansi"
	}
	m.theme = themes.Named(name, m.dark)
}

func (m *model) screen() views.Screen { return m.tabs[m.current].Screen }

func (m *model) show(tab int) {
	m.current, m.env.Sheets = (tab+len(m.tabs))%len(m.tabs), nil
	m.screen().Refresh()
}

func (m *model) showScreen(screen views.Screen) {
	m.show(slices.IndexFunc(m.tabs, func(t tab) bool { return t.Screen == screen }))
}

// narrow has every screen show one project, or with an empty path all.
func (m *model) narrow(project string) {
	m.env.Project = project
	m.receive(ipc.News{Proxies: m.env.Proxies})
	m.screen().Refresh()
}

// base returns what fills the body.
func (m *model) base() views.Layer {
	if m.welcoming() {
		return views.Welcome{
			Env:    m.env,
			Wizard: func() { m.leave(NextAction{Wizard: true}) },
			Demo:   func() { m.leave(NextAction{Demo: true}) },
		}
	}
	return m.screen()
}

func (m *model) welcoming() bool { return m.env.Config.Path == "" && len(m.env.Proxies) == 0 }

// overlay returns what lies over the body and takes its keys, or nil.
func (m *model) overlay() views.Layer {
	if !m.inQueue() && m.shownHold() != nil {
		return m.prompt
	}
	return m.env.Sheet()
}

// covered reports whether a sheet keeps held calls out of sight.
func (m *model) covered() bool {
	sheet, mayYield := m.env.Sheet().(views.Yielder)
	return m.env.Sheet() != nil && (!mayYield || !sheet.Yields())
}

// shownHold returns the request that a person can see and decide now, or nil.
func (m *model) shownHold() *views.Held {
	switch {
	case m.tooSmall() || m.covered() || m.request.Covered():
		return nil
	case m.inQueue():
		return m.approvals.Selected()
	}
	return m.prompt.Next()
}

// inQueue reports whether the Approvals screen shows a hold, which then needs no prompt.
func (m *model) inQueue() bool {
	return m.screen() == m.approvals && m.env.Sheet() == nil && m.approvals.Selected() != nil
}

// counting reports whether a countdown or the time of a running call needs a frame every second.
func (m *model) counting() bool {
	return len(m.env.Holds) > 0 || slices.ContainsFunc(m.env.Proxies, func(p ipc.State) bool { return len(p.Running) > 0 })
}

// everyMinute moves the charts on, and the day at midnight.
func (m *model) everyMinute() {
	if !m.welcoming() {
		m.screen().Refresh()
	}
	m.After(untilNext(time.Minute), m.everyMinute)
}

func untilNext(unit time.Duration) time.Duration {
	return time.Until(time.Now().Truncate(unit).Add(unit))
}

func (m *model) leave(nextAction NextAction) {
	m.nextAction = nextAction
	m.Do(tea.Quit)
}
