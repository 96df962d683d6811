package views

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	// debounceTime is how long a request must have been shown, without typing, before a key decides it.
	debounceTime = 500 * time.Millisecond
	// burstTime is how long no input may follow that key. A paste that the
	// terminal does not bracket, and a key that is held down, come faster.
	burstTime = 60 * time.Millisecond
)

// debounce keeps keys that were meant for something else from deciding a request.
type debounce struct {
	loop     Loop
	quiet    time.Time // since when the request has been shown without typing
	restarts int
	wasArmed bool // when the latest key came
}

func (a *debounce) armed() bool { return time.Since(a.quiet) >= debounceTime }

func (a *debounce) restart() {
	a.quiet, a.wasArmed = time.Now(), false
	a.restarts++
	a.loop.After(debounceTime, func() {}) // to draw the keys as ready
}

// typed takes every key and paste. Scrolling with keys that write nothing is reading, not typing.
func (a *debounce) typed(msg tea.Msg) {
	key, isKey := msg.(tea.KeyPressMsg)
	armed := a.armed() && isKey && !key.IsRepeat
	switch key.Code {
	case tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown, tea.KeyHome, tea.KeyEnd:
	default:
		a.restart()
	}
	a.wasArmed = armed
}

// accept runs decide if the latest key came alone and the request stays as it is, and refuse if not.
func (a *debounce) accept(decide, refuse func()) {
	if !a.wasArmed {
		refuse()
		return
	}
	restarts := a.restarts
	a.loop.After(burstTime, func() {
		if a.restarts == restarts {
			decide()
		} else {
			refuse()
		}
	})
}
