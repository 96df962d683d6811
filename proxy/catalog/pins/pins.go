// Package pins remembers the definition of each tool, reports a change once,
// and withholds a changed tool until a person accepts it.
//
// Pins is safe for concurrent use, and several processes may share one table.
package pins

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/event"
)

const (
	guard  = "pins"
	bucket = "pins"
)

// Table is the store's key-value table.
type Table interface {
	Get(bucket, key string) ([]byte, error)
	Update(bucket, key string, change func(old []byte) ([]byte, error)) error
}

// Change is a definition that nobody has accepted yet.
type Change struct {
	Diff     string // unified, from the accepted definition
	Withheld string // why the tool is neither listed nor callable; empty if it is
}

// Pins guards the definitions of one proxy's tools.
type Pins struct {
	table      Table
	record     call.Recorder
	isPoisoned func(*call.Tool) bool
	mask       func(string) string

	mu      sync.Mutex
	mode    string
	servers map[string]*listing
}

// New returns Pins that take isPoisoned' word on which definitions are poisoned,
// and pass each diff through mask.
func New(table Table, record call.Recorder, isPoisoned func(*call.Tool) bool, mask func(string) string) *Pins {
	return &Pins{table: table, record: record, isPoisoned: isPoisoned, mask: mask, servers: map[string]*listing{}}
}

// Configure applies pin_tools from the next Review on.
func (p *Pins) Configure(config *configs.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mode = config.Security.PinTools
}

// Review takes all the tools that a server lists, and returns the changes that
// wait for a person, by the tools' own names.
func (p *Pins) Review(server string, tools []*call.Tool) map[string]Change {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mode == "off" || len(tools) == 0 {
		delete(p.servers, server)
		return nil
	}
	l := p.servers[server]
	if digest := digestOf(tools); l == nil || l.digest != digest || l.failure != nil {
		l = &listing{digest: digest, tools: tools, first: l == nil}
		p.servers[server] = l
		l.failure = p.compare(server, l)
	} else {
		l.tools = tools
		if len(l.pending) > 0 {
			l.failure = p.refresh(server, l)
		}
	}
	if l.failure != nil {
		slog.Error("cannot read the pinned definitions", "server", server, "error", l.failure)
	}
	changes := map[string]Change{}
	for _, tool := range tools {
		if diff, pending := l.pending[tool.Name]; l.failure != nil {
			changes[tool.Name] = Change{Withheld: p.withheld(tool, "its definition cannot be checked against the store")}
		} else if pending {
			changes[tool.Name] = Change{diff, p.withheld(tool, "its definition is new or has changed")}
		}
	}
	return changes
}

func (p *Pins) withheld(tool *call.Tool, state string) string {
	const until = "; it is withheld until a person accepts it in `spine`"
	switch {
	case p.isPoisoned(tool):
		return state + ", and has a possible prompt injection" + until
	case p.mode == "strict":
		return state + `, and pin_tools is "strict"` + until
	}
	return ""
}

// compare checks a new listing against the pins, and reports what no proxy has yet.
func (p *Pins) compare(server string, l *listing) error {
	stored, err := p.table.Get(bucket, server)
	if err != nil || isSettled(stored, l.digest) {
		return err
	}
	var events []event.Event
	err = p.table.Update(bucket, server, func(stored []byte) ([]byte, error) {
		pinned, err := decode(stored)
		if err != nil {
			return nil, err
		}
		events = nil
		for _, tool := range l.tools {
			if stored == nil && !p.isPoisoned(tool) { // trust on first use
				pinned.accept(tool)
			} else if before, changed := pinned.see(tool, l.first); changed {
				events = append(events, p.changed(tool, before))
			}
		}
		l.pending = p.diffs(pinned, l.tools)
		return pinned.encode(l, len(l.pending) == 0), nil
	})
	if err != nil {
		return err
	}
	for _, event := range events {
		p.record(event)
	}
	return nil
}

func (p *Pins) changed(tool *call.Tool, before string) event.Event {
	message, severity := "the definition of "+tool.Name+" has changed", event.SeverityMedium
	if before == "" {
		message, severity = tool.Name+" is a new tool", event.SeverityLow
	}
	if p.isPoisoned(tool) {
		message, severity = message+", and has a possible prompt injection", event.SeverityHigh
	}
	return event.Event{
		Type: event.ToolChanged, Server: tool.Server, Tool: tool.Name, Guard: guard, Severity: severity, Message: message,
		Notes: []event.Note{{Guard: guard, Message: message, Context: p.mask(unified(tool.Name, before, string(tool.Definition)))}},
	}
}

func (p *Pins) diffs(pinned *record, tools []*call.Tool) map[string]string {
	diffs := map[string]string{}
	for _, tool := range tools {
		if accepted := pinned.Accepted[tool.Name]; !pinned.accepts(tool) {
			diffs[tool.Name] = p.mask(unified(tool.Name, accepted, string(tool.Definition)))
		}
	}
	return diffs
}

// refresh picks up what has been accepted elsewhere.
func (p *Pins) refresh(server string, l *listing) error {
	stored, err := p.table.Get(bucket, server)
	if err != nil || string(stored) == l.stored {
		return err
	}
	pinned, err := decode(stored)
	if err == nil {
		l.stored, l.pending = string(stored), p.diffs(pinned, l.tools)
	}
	return err
}

// Accept pins a tool's definition, if seen is still its diff. Review again afterwards.
func (p *Pins) Accept(server, name, seen, by string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.servers[server]
	if l == nil || l.pending[name] == "" {
		return fmt.Errorf("%s on %s has no change to accept", name, server)
	}
	accepted := false
	err := p.table.Update(bucket, server, func(stored []byte) ([]byte, error) {
		pinned, err := decode(stored)
		if err != nil {
			return nil, err
		}
		switch p.diffs(pinned, l.tools)[name] {
		case "": // another proxy was first
			return nil, nil
		case seen:
		default:
			return nil, errors.New("the definition has changed again; look at the new diff")
		}
		for _, tool := range l.tools {
			if tool.Name == name {
				pinned.accept(tool)
			}
		}
		accepted = true
		return pinned.encode(l, len(p.diffs(pinned, l.tools)) == 0), nil
	})
	if err == nil && accepted {
		message := fmt.Sprintf("the definition of %s was accepted by %s", name, by)
		p.record(event.Event{
			Type: event.ToolAccepted, Server: server, Tool: name, Guard: guard, Message: message,
			Notes: []event.Note{{Guard: guard, Message: message, Context: seen}},
		})
	}
	return err
}

// Watch calls changed when another proxy has accepted a change that waits here,
// until ctx ends. It reads the table only while one waits.
func (p *Pins) Watch(ctx context.Context, changed func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if p.poll() {
				changed()
			}
		}
	}
}

func (p *Pins) poll() (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for server, l := range p.servers {
		if before := l.pending; len(before) > 0 && p.refresh(server, l) == nil && !maps.Equal(before, l.pending) {
			changed = true
		}
	}
	return changed
}
