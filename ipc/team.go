package ipc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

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
	shared = TopicAll &^ TopicRunning
	// calm is the least time between two posts of a state, holds aside.
	calm = time.Second
)

// Member is a proxy's end of the connection to its team: to other machines what
// Bus is to this one. A nil Member has no team.
type Member struct {
	id      string
	backend Backend
	pubsub  *store.PubSub
	topics  atomic.Uint32 // changed, and not yet posted
	urgent  signal
	changed signal
	stop    context.CancelFunc
	working sync.WaitGroup
}

// Join shows the proxy with this id to the team, and takes its commands. It
// does not wait for the database, and returns nil if s is not a team's.
func Join(s *store.Store, id string, backend Backend) (*Member, error) {
	if !s.Shared() {
		return nil, nil
	}
	pubsub, err := s.PubSub(topicCommands + id)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	m := &Member{id: id, backend: backend, pubsub: pubsub, urgent: newSignal(), changed: newSignal(), stop: stop}
	m.Changed(shared)
	m.working.Go(func() { m.publish(ctx) })
	m.working.Go(func() { m.obey(ctx) })
	return m, nil
}

// Changed is as for Bus.
func (m *Member) Changed(topics Topic) {
	if m == nil || topics&shared&^Topic(m.topics.Load()) == 0 {
		return
	}
	m.topics.Or(uint32(topics & shared))
	m.changed.raise()
	if topics&TopicHolds != 0 {
		m.urgent.raise()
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
	for wait(ctx, m.pubsub.Up()) && wait(ctx, m.changed) {
		topics := Topic(m.topics.Swap(0))
		// Watchers take a proxy for present once its first topic is, so that goes last.
		for topic := TopicRunning; topic != 0; topic >>= 1 {
			if topics&topic != 0 {
				post(ctx, m.pubsub, topicState, fmt.Sprintf("%s %d", m.id, topic), m.backend.State(topic))
			}
		}
		select {
		case <-ctx.Done():
		case <-m.urgent:
		case <-time.After(calm):
		}
	}
}

// obey carries out each command once, however often it is posted.
func (m *Member) obey(ctx context.Context) {
	seen := map[string]bool{}
	for wait(ctx, m.pubsub.Changed()) {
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
	var answer Update
	err := json.Unmarshal([]byte(body), &r)
	if err == nil {
		err = r.check()
	}
	if err == nil && r.Command != nil {
		err = m.backend.Do(*r.Command)
	}
	if err != nil {
		answer.Error = err.Error()
	}
	post(ctx, m.pubsub, topicAnswers+name, m.id, answer)
	if wait(ctx, time.After(commandTime)) {
		_ = m.pubsub.Post(ctx, topicAnswers+name, m.id, "")
	}
}

// post only logs a failure, since PubSub posts again when it reconnects.
func post(ctx context.Context, pubsub *store.PubSub, topic, name string, value any) {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	body, err := json.Marshal(value)
	if err == nil {
		err = pubsub.Post(ctx, topic, name, string(body))
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		slog.Debug("cannot reach the team", "error", err)
	}
}

// wait reports whether ready came before the end of ctx.
func wait[T any](ctx context.Context, ready <-chan T) bool {
	select {
	case <-ready:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
