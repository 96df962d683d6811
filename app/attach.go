package app

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"spine/ipc"
	"spine/themes"
	"spine/views"
	"spine/views/widget"
)

const (
	// frameTime is the least time between two frames for news, however much there is.
	frameTime = 20 * time.Millisecond
	// refreshTime is how often the store is asked while events keep coming.
	refreshTime = 500 * time.Millisecond
)

// attachment is what the cockpit knows about its proxies, beyond their states.
type attachment struct {
	paused     bool
	pausing    bool      // a pause or its end is on its way to the proxies
	lostAt     time.Time // when the last proxy went away
	refreshing bool      // a refresh is due that will see all rows so far
	starting   bool      // the cockpit is starting a proxy
	hasOwn     bool      // it has started one
}

func (m *model) listen() {
	m.Go(func(ctx context.Context) func() {
		time.Sleep(frameTime)
		select {
		case <-m.options.Client.Changed():
		case <-ctx.Done():
		}
		return func() {
			m.receive(m.options.Client.Take())
			m.listen()
		}
	})
}

func (m *model) receive(news ipc.News) {
	before, waiting := m.env.Proxies, m.env.Waiting()
	m.env.SetProxies(news.Proxies)
	for _, tab := range m.tabs {
		tab.Receive(news)
	}
	if slices.ContainsFunc(m.env.Waiting(), func(h views.Held) bool {
		return !slices.ContainsFunc(waiting, func(old views.Held) bool { return old.ID == h.ID })
	}) {
		m.Do(tea.Raw("\a"))
	}
	if gone := slices.DeleteFunc(absent(before, news.Proxies), func(p ipc.State) bool { return p.OneShot }); len(gone) > 0 {
		m.lostAt = time.Now()
		m.Say(themes.Warn, "! "+widget.Count(len(gone), "proxy")+" went away")
	}
	m.readPause()
	for _, proxy := range absent(news.Proxies, before) {
		m.greet(proxy)
	}
	if len(news.Events) > 0 || news.Missed {
		m.once(&m.refreshing, refreshTime-views.StoreDelay, func() {
			m.After(views.StoreDelay, func() { m.screen().Refresh() })
		})
	}
}

// absent returns those of proxies that are not in others.
func absent(proxies, others []ipc.State) []ipc.State {
	return slices.DeleteFunc(slices.Clone(proxies), func(p ipc.State) bool {
		return slices.ContainsFunc(others, func(other ipc.State) bool { return other.ID == p.ID })
	})
}

// greet deals with a proxy that has just appeared.
func (m *model) greet(proxy ipc.State) {
	if !m.lostAt.IsZero() && !proxy.OneShot {
		m.Say(themes.Good, "✓ attached to a new proxy")
	}
	switch {
	case proxy.Remote && !proxy.Paused && m.options.Pause.Paused():
		m.env.Command("paused the proxy on "+proxy.Host, ipc.PauseCommand(true), proxy)
	case !proxy.Remote && proxy.Config != "" && m.env.Config.Path == "":
		m.leave(NextAction{Config: proxy.Config})
	}
}

// startProxy starts the cockpit's own proxy, unless it runs, and shows how to connect.
func (m *model) startProxy() {
	if m.starting {
		return
	}
	m.starting = true
	cfg := m.env.Config
	m.Say(themes.Accent, "◐ starting a proxy…")
	m.Go(func(ctx context.Context) func() {
		endpoint, err := m.options.StartProxy(ctx, cfg)
		return func() {
			m.starting = false
			if err != nil {
				m.Say(themes.Bad, "✗ "+err.Error())
				return
			}
			m.hasOwn, m.message = true, nil
			m.env.OpenConnect(endpoint)
		}
	})
}
