// Package team carries the bus between machines, through the PostgreSQL store
// that a team shares. Everything here is safe for concurrent use.
package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"spine/ipc"
	"spine/ipc/internal/wake"
	"spine/store"
)

// A team's proxies and cockpits meet on the store's PubSub, under these topics.
const (
	topicState     = "state"     // "PROXY TOPIC" → an Update with that part
	topicApprovers = "approvers" // any name, for each cockpit that can approve
	topicCommands  = "commands " // + proxy: a random name → a request
	topicAnswers   = "answers "  // + that name: an Update
)

const (
	// shared is what the team sees of a proxy. Its calls are in the trail.
	shared = ipc.TopicAll &^ ipc.TopicRunning
	// postInterval is the least time between two posts of a state, holds aside.
	postInterval = time.Second
)

// request is a command with its sender. The database has no peer to ask, so the
// seal of the audit key vouches for Account.
type request struct {
	Version int          `json:"version"`
	Account string       `json:"account"`
	Command *ipc.Command `json:"command"`
}

// Member is a proxy's end of the connection to its team: to other machines what
// Bus is to this one. A nil Member has no team.
type Member struct {
	id      string
	backend ipc.Backend
	pubsub  *store.PubSub
	topics  atomic.Uint32 // changed, and not yet posted
	urgent  wake.Signal
	changed wake.Signal
	stop    context.CancelFunc
	working sync.WaitGroup
}

// Join shows the proxy with this id to the team, and takes its commands. It
// does not wait for the database, and returns nil if s is not a team's.
func Join(s *store.Store, id string, backend ipc.Backend) (*Member, error) {
	if !s.Shared() {
		return nil, nil
	}
	pubsub, err := s.PubSub(topicCommands + id)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	m := &Member{id: id, backend: backend, pubsub: pubsub, urgent: wake.NewSignal(), changed: wake.NewSignal(), stop: stop}
	m.Changed(shared)
	m.working.Go(func() { m.publish(ctx) })
	m.working.Go(func() { m.runCommands(ctx) })
	return m, nil
}

// Changed is as for Bus.
func (m *Member) Changed(topics ipc.Topic) {
	if m == nil || topics&shared&^ipc.Topic(m.topics.Load()) == 0 {
		return
	}
	m.topics.Or(uint32(topics & shared))
	m.changed.Raise()
	if topics&ipc.TopicHolds != 0 {
		m.urgent.Raise()
	}
}

// Watched reports whether a cockpit that can approve is attached anywhere in
// the team. It asks the database, so it is for calls that are being held.
func (m *Member) Watched() bool {
	if m == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	approvers, _ := m.pubsub.Read(ctx, topicApprovers, nil) // unreachable ones cannot approve
	return len(approvers) > 0
}

// Close leaves the team. Call it before closing the store.
func (m *Member) Close() {
	if m != nil {
		m.stop()
		m.pubsub.Close()
		m.working.Wait()
	}
}

func (m *Member) publish(ctx context.Context) {
	for await(ctx, m.pubsub.Up()) && await(ctx, m.changed) {
		topics := ipc.Topic(m.topics.Swap(0))
		// Watchers take a proxy for present once its first topic is, so that goes last.
		for topic := ipc.TopicRunning; topic != 0; topic >>= 1 {
			if topics&topic != 0 {
				post(ctx, m.pubsub, topicState, fmt.Sprintf("%s %d", m.id, topic), m.backend.State(topic))
			}
		}
		select {
		case <-ctx.Done():
		case <-m.urgent:
		case <-time.After(postInterval):
		}
	}
}

// runCommands carries out each command once, however often it is posted.
func (m *Member) runCommands(ctx context.Context) {
	seen := map[string]bool{}
	for await(ctx, m.pubsub.Changed()) {
		commands, _ := m.pubsub.Read(ctx, topicCommands+m.id, nil) // their senders give up and say so
		for name, command := range commands {
			if !seen[name] {
				seen[name] = true
				go m.answer(ctx, name, command.Body)
			}
		}
	}
}

func (m *Member) answer(ctx context.Context, name, body string) {
	var r request
	var answer ipc.Update
	err := json.Unmarshal([]byte(body), &r)
	if err == nil {
		err = ipc.CheckVersion(r.Version)
	}
	if err == nil && r.Command != nil {
		err = m.backend.Do(r.Command.From(r.Account))
	}
	if err != nil {
		answer.Error = err.Error()
	}
	post(ctx, m.pubsub, topicAnswers+name, m.id, answer)
	if await(ctx, time.After(ipc.CommandTime)) {
		_ = m.pubsub.Post(ctx, topicAnswers+name, m.id, "")
	}
}

// post only logs a failure, since PubSub posts again when it reconnects.
func post(ctx context.Context, pubsub *store.PubSub, topic, name string, value any) {
	ctx, cancel := context.WithTimeout(ctx, ipc.CommandTime)
	defer cancel()
	body, err := json.Marshal(value)
	if err == nil {
		err = pubsub.Post(ctx, topic, name, string(body))
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		slog.Debug("cannot reach the team", "error", err)
	}
}

// await reports whether ready came before the end of ctx.
func await[T any](ctx context.Context, ready <-chan T) bool {
	select {
	case <-ready:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
