package views

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/changes"
	"spine/themes"
)

// Loop is the event loop as screens see it.
type Loop interface {
	// Go runs work elsewhere, and then what it returns on the loop.
	Go(work func(context.Context) func())
	// After runs then on the loop, later.
	After(delay time.Duration, then func())
	// Do hands Bubble Tea a command.
	Do(tea.Cmd)
	// Say shows a message in the footer for a moment.
	Say(role themes.Role, text string)
}

// Commander sends a proxy a command.
type Commander interface {
	Do(ctx context.Context, proxy string, command ipc.Command) error
}

// Via tells the trail through what a command was given.
const Via = "in the cockpit"

// Env is what all screens share.
type Env struct {
	Loop
	Bus    Commander
	Caller Caller
	Store  func() (*store.Store, error) // blocks, since it may open the store

	Config      *configs.Config // the last valid one
	ConfigError error
	Keys        Keys

	// Project is the path of the one that every screen is narrowed to, or empty.
	Project string
	Proxies []ipc.State
	Servers []ipc.Server // merged, of the proxies in Project
	Holds   []Held       // those that wait first, then the oldest

	ShowChange func(changes.ID) // goes to the Changes screen
	ShowConfig func(line int)   // goes to the Config screen

	Input  Input   // has the keyboard, if set
	Sheets []Layer // lie over the screen, the last on top
}

// Held is a held call with the proxy that holds it.
type Held struct {
	ipc.Hold
	Proxy *ipc.State
}

type holdID struct{ proxy, hold string }

func (h *Held) id() holdID { return holdID{h.Proxy.ID, h.ID} }

// SetProxies replaces the proxies, and all that is merged from them.
func (e *Env) SetProxies(proxies []ipc.State) {
	e.Proxies, e.Holds = proxies, nil
	e.Servers = ipc.MergeServers(e.projectProxies())
	var approved []Held
	for i := range proxies {
		for _, hold := range proxies[i].Holds {
			if hold.Approved {
				approved = append(approved, Held{hold, &proxies[i]})
			} else {
				e.Holds = append(e.Holds, Held{hold, &proxies[i]})
			}
		}
	}
	slices.SortStableFunc(e.Holds, func(a, b Held) int { return a.Created.Compare(b.Created) })
	e.Holds = append(e.Holds, approved...)
}

// Waiting returns the holds that nobody has decided.
func (e *Env) Waiting() []Held {
	if i := slices.IndexFunc(e.Holds, func(h Held) bool { return h.Approved }); i >= 0 {
		return e.Holds[:i]
	}
	return e.Holds
}

// Try runs work off the loop, and says how it went.
func (e *Env) Try(done string, work func(context.Context) error) {
	e.Go(func(ctx context.Context) func() {
		err := work(ctx)
		return func() { e.Conclude(done, err) }
	})
}

// editConfig applies an edit to the cockpit's config, and says how it went.
func (e *Env) editConfig(done string, edit func(data []byte) ([]byte, error)) {
	path := e.Config.Path
	e.Try(done, func(context.Context) error { return configs.EditFile(path, edit) })
}

const remoteConfig = "its config is on another machine"

// Conclude says that something is done, or why it is not.
func (e *Env) Conclude(done string, err error) {
	if err != nil {
		e.Say(themes.Bad, "✗ "+firstLine(err))
	} else {
		e.Say(themes.Good, "✓ "+done)
	}
}

// Command gives each of these proxies a command, and says how it went.
func (e *Env) Command(done string, command ipc.Command, proxies ...ipc.State) {
	e.Try(done, func(ctx context.Context) error { return e.Send(ctx, command, proxies...) })
}

// Send gives each of these proxies a command. It blocks, so it belongs in Try.
func (e *Env) Send(ctx context.Context, command ipc.Command, proxies ...ipc.State) (err error) {
	command.Via = Via
	for _, proxy := range proxies {
		err = errors.Join(err, e.Bus.Do(ctx, proxy.ID, command))
	}
	return err
}

// begin runs work off the loop, until it ends or is cancelled. What it gives to onLoop runs on the loop, in order.
func (e *Env) begin(work func(ctx context.Context, onLoop func(func()))) (cancel func()) {
	ctx, cancel := context.WithCancel(context.Background())
	steps := make(chan func())
	e.Go(func(loop context.Context) func() {
		defer close(steps)
		defer context.AfterFunc(loop, cancel)()
		work(ctx, func(step func()) {
			select {
			case steps <- step:
			case <-loop.Done():
			}
		})
		return cancel
	})
	e.follow(steps)
	return cancel
}

func (e *Env) follow(steps <-chan func()) {
	e.Go(func(context.Context) func() {
		step, more := <-steps
		return func() {
			if more {
				step()
				e.follow(steps)
			}
		}
	})
}
