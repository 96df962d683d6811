// Package app is the cockpit's root model: focus, layout, keys and attachment.
// All of its state belongs to the one goroutine of the event loop.
package app

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/store"
	"spine/views"
)

// Options is what a cockpit works with.
type Options struct {
	Config      *configs.Config // the defaults, with Path set, if the file is invalid; Path is empty if there is none
	ConfigError error
	// Untrusted, if set, says why this folder's own spine.toml does not run, or nothing.
	Untrusted func() string
	Client    *ipc.Client
	Pause     Pauser
	Store     func() (*store.Store, error) // called off the loop, so that opening delays no frame
	Changes   views.ChangeSource
	Caller    views.Caller
	Servers   views.ServerManager

	// StartProxy starts a proxy that runs until the cockpit ends, unless it runs already.
	StartProxy func(context.Context, *configs.Config) (views.Endpoint, error)
}

// NextAction is what should follow a cockpit that had no config. It is zero after a plain quit.
type NextAction struct {
	Wizard, Demo bool
	Config       string // a running proxy's, to open the cockpit on
}

// Run shows the cockpit until it is left, or ctx ends.
func Run(ctx context.Context, options Options, terminal ...tea.ProgramOption) (NextAction, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := newModel(ctx, options)
	program := tea.NewProgram(m, append(terminal, tea.WithContext(ctx))...)
	if path := options.Config.Path; path != "" {
		go configs.Watch(ctx, path, func(cfg *configs.Config, err error) { program.Send(func() { m.configure(cfg, err) }) })
	}
	if options.Untrusted != nil {
		m.untrusted = options.Untrusted()
		path := options.Config.ProjectFilePath(project.Current())
		go configs.WatchProjectFile(ctx, func() string { return path }, func() {
			problem := options.Untrusted()
			program.Send(func() { m.untrusted = problem })
		})
	}
	_, err := program.Run()
	if errors.Is(err, tea.ErrInterrupted) || ctx.Err() != nil {
		err = nil
	}
	return m.nextAction, err
}
