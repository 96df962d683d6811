package app

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"spine/themes"
	"spine/views/widget"
)

// messageTime is how long the footer shows a message, unless a key ends that.
const messageTime = 4 * time.Second

// loop implements views.Loop. What is to run on the loop travels as a message of type func().
type loop struct {
	ctx      context.Context
	commands []tea.Cmd
	message  *widget.Line
}

func (l *loop) Do(command tea.Cmd) { l.commands = append(l.commands, command) }

func (l *loop) Go(work func(context.Context) func()) { l.Do(func() tea.Msg { return work(l.ctx) }) }

func (l *loop) After(delay time.Duration, then func()) {
	l.Go(func(ctx context.Context) func() {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
		return then
	})
}

func (l *loop) Say(role themes.Role, text string) {
	message := new(widget.Text(role, " "+text))
	l.message = message
	l.After(messageTime, func() {
		if l.message == message {
			l.message = nil
		}
	})
}

// once is After for a timer that must not be set twice.
func (l *loop) once(set *bool, delay time.Duration, then func()) {
	if !*set {
		*set = true
		l.After(delay, func() { *set = false; then() })
	}
}

func (l *loop) flush() tea.Cmd {
	commands := l.commands
	l.commands = nil
	return tea.Batch(commands...)
}
