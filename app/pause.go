package app

import (
	"context"
	"errors"
	"slices"

	"spine/ipc"
	"spine/themes"
	"spine/views"
)

// Pauser holds the pause of this machine's proxies, present and future.
type Pauser interface {
	Paused() bool
	SetPaused(ctx context.Context, paused bool, via string) error
}

func (m *model) pauseAction() views.Action {
	action := views.Action{Name: "pause", Help: "pause: hold every call that is not read-only", Hint: "pause", Run: m.togglePause}
	if m.paused {
		action.Help, action.Hint = "end the pause", "resume"
	}
	if m.pausing { // two commands on their way could reach each proxy in another order
		action.Disabled = "the proxies have not answered yet"
	}
	return action
}

func (m *model) readPause() {
	m.paused = m.options.Pause.Paused() || slices.ContainsFunc(m.env.Proxies, func(p ipc.State) bool { return p.Paused })
}

func (m *model) togglePause() {
	paused, done := true, "paused"
	if m.paused {
		paused, done = false, "resumed"
	}
	remote := slices.DeleteFunc(slices.Clone(m.env.Proxies), func(p ipc.State) bool { return !p.Remote })
	m.pausing = true
	m.Say(themes.Accent, "◐ telling the proxies…")
	m.Go(func(ctx context.Context) func() {
		err := errors.Join(m.options.Pause.SetPaused(ctx, paused, views.Via), m.env.Send(ctx, ipc.PauseCommand(paused), remote...))
		return func() {
			m.pausing = false
			m.readPause()
			m.env.Conclude(done, err)
		}
	})
}
