package ipc

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"spine/store"
)

// roll is how often a watcher looks for proxies that have gone without a word.
const roll = 2 * time.Second

// Team is the Source of the proxies that share a store on PostgreSQL. Their
// events do not come through it: follow the store for those.
type Team struct{ Store *store.Store }

// Look returns the state of every proxy of the team, oldest first.
func (t Team) Look(ctx context.Context) ([]State, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	pubsub, err := t.Store.PubSub(topicState)
	if err != nil {
		return nil, err
	}
	defer pubsub.Close()
	posts, err := pubsub.Read(ctx, topicState, nil)
	var states []State
	for id, update := range updates(posts, nil) {
		state := State{Proxy: Proxy{ID: id}, Remote: true}
		state.apply(*update)
		states = append(states, state)
	}
	slices.SortFunc(states, byAge)
	return states, err
}

// Watch implements Source. Without the audit key it shows no proxy.
func (t Team) Watch(ctx context.Context, role Role, sink Sink) {
	pubsub, err := t.Store.PubSub(topicState)
	if err != nil {
		return
	}
	defer pubsub.Close()
	if role == Approver && wait(ctx, pubsub.Up()) {
		post(ctx, pubsub, topicApprovers, rand.Text(), role)
	}
	var known map[string]store.Post
	for ctx.Err() == nil {
		reading, cancel := context.WithTimeout(ctx, commandTime)
		posts, _ := pubsub.Read(reading, topicState, known) // what cannot be reached is gone
		cancel()
		maps.DeleteFunc(posts, func(name string, _ store.Post) bool { return !present(posts, proxyOf(name)) })
		for id, update := range updates(posts, known) {
			sink.Apply(id, *update)
		}
		for name := range known {
			if !present(posts, proxyOf(name)) {
				sink.Gone(proxyOf(name))
			}
		}
		known = posts
		wait(ctx, time.After(5*gather))
		select {
		case <-ctx.Done():
		case <-pubsub.Changed():
		case <-time.After(roll):
		}
	}
}

func proxyOf(name string) string { return name[:max(strings.LastIndexByte(name, ' '), 0)] }

func present(posts map[string]store.Post, proxy string) bool {
	_, ok := posts[fmt.Sprintf("%s %d", proxy, TopicProxy)]
	return ok
}

// updates gathers, for each proxy, the parts that differ from those in known.
func updates(posts, known map[string]store.Post) map[string]*Update {
	changed := map[string]*Update{}
	for name, post := range posts {
		id := proxyOf(name)
		if post.Seal == known[name].Seal || !present(posts, id) {
			continue
		}
		if changed[id] == nil {
			changed[id] = &Update{}
		}
		if err := json.Unmarshal([]byte(post.Body), changed[id]); err != nil {
			changed[id].Error = "it runs a spine that this one cannot understand"
		}
	}
	return changed
}

// Do implements Source.
func (t Team) Do(ctx context.Context, proxy string, command Command) error {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	name := rand.Text()
	pubsub, err := t.Store.PubSub(topicAnswers + name)
	if err != nil {
		return err
	}
	defer pubsub.Close()
	if posts, err := pubsub.Read(ctx, topicState, nil); err != nil {
		return err
	} else if !present(posts, proxy) {
		return ErrGone
	}
	wait(ctx, pubsub.Up())
	post(ctx, pubsub, topicCommands+proxy, name, request{Version: Version, Command: &command})
	for wait(ctx, pubsub.Changed()) {
		answers, _ := pubsub.Read(ctx, topicAnswers+name, nil) // it reads again on reconnecting
		var answer Update
		if json.Unmarshal([]byte(answers[proxy].Body), &answer) != nil {
			continue
		}
		if answer.Error != "" {
			return errors.New(answer.Error)
		}
		return nil
	}
	return fmt.Errorf("the proxy does not answer: %w", ctx.Err())
}
