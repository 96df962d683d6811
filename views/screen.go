// Package views holds the cockpit's screens, each in the files that begin with its name.
// Everything in it runs on the one goroutine of the event loop; what may block goes to Loop.Go.
package views

import (
	tea "charm.land/bubbletea/v2"

	"spine/ipc"
	"spine/views/widget"
)

// Layer is something that is drawn and takes keys: a screen, or a sheet over one.
type Layer interface {
	// Actions lists what keys do now. Hints and help are made from it.
	Actions() []Action
	// Draw returns a block of at most this size.
	Draw(width, height int) widget.Block
}

// Screen is one tab of the cockpit.
type Screen interface {
	Layer
	// Hear takes news from the proxies, whether or not the screen is shown.
	Receive(ipc.News)
	// Refresh is called when the screen is shown, and then as the store changes.
	Refresh()
}

// Input is whatever takes all keys and pastes for a while.
type Input interface {
	Type(tea.Msg)
	// Footer replaces the hints.
	Footer(width int) widget.Line
}

// InputWithAdvice is an Input with lines to show above the footer.
type InputWithAdvice interface {
	Advice(width int) widget.Block
}
