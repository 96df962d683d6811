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

func (d *debounce) armed() bool { return time.Since(d.quiet) >= debounceTime }

func (d *debounce) restart() {
	d.quiet, d.wasArmed = time.Now(), false
	d.restarts++
	d.loop.After(debounceTime, func() {}) // to draw the keys as ready
}

// typed takes every key and paste. Scrolling with keys that write nothing is reading, not typing.
func (d *debounce) typed(msg tea.Msg) {
	key, isKey := msg.(tea.KeyPressMsg)
	armed := d.armed() && isKey && !key.IsRepeat
	switch key.Code {
	case tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown, tea.KeyHome, tea.KeyEnd:
	default:
		d.restart()
	}
	d.wasArmed = armed
}

// accept runs decide if the latest key came alone and the request stays as it is, and refuse if not.
func (d *debounce) accept(decide, refuse func()) {
	if !d.wasArmed {
		refuse()
		return
	}
	restarts := d.restarts
	d.loop.After(burstTime, func() {
		if d.restarts == restarts {
			decide()
		} else {
			refuse()
		}
	})
}
