package team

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

	"spine/ipc"
	"spine/store"
)

// pollInterval is how often a watcher looks for proxies that have gone without a word.
const pollInterval = 2 * time.Second

// batchDelay lets changes that come together be read together.
const batchDelay = 40 * time.Millisecond

// Source is the ipc.Source of the proxies that share a store on PostgreSQL. Their
// events do not come through it: follow the store for those.
type Source struct{ Store *store.Store }

// Look returns the state of every proxy of the team, oldest first.
func (s Source) Look(ctx context.Context) ([]ipc.State, error) {
	ctx, cancel := context.WithTimeout(ctx, ipc.CommandTime)
	defer cancel()
	pubsub, err := s.Store.PubSub(topicState)
	if err != nil {
		return nil, err
	}
	defer pubsub.Close()
	posts, err := pubsub.Read(ctx, topicState, nil)
	var states []ipc.State
	for id, update := range updates(posts, nil) {
		state := ipc.State{Proxy: ipc.Proxy{ID: id}, Remote: true}
		state.Apply(*update)
		states = append(states, state)
	}
	slices.SortFunc(states, ipc.ByAge)
	return states, err
}

// Watch implements ipc.Source. Without the audit key it shows no proxy.
func (s Source) Watch(ctx context.Context, role ipc.Role, sink ipc.Sink) {
	pubsub, err := s.Store.PubSub(topicState)
	if err != nil {
		return
	}
	defer pubsub.Close()
	if role == ipc.Approver && await(ctx, pubsub.Up()) {
		post(ctx, pubsub, topicApprovers, rand.Text(), role)
	}
	var known map[string]store.Post
	for ctx.Err() == nil {
		reading, cancel := context.WithTimeout(ctx, ipc.CommandTime)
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
		await(ctx, time.After(batchDelay))
		select {
		case <-ctx.Done():
		case <-pubsub.Changed():
		case <-time.After(pollInterval):
		}
	}
}

func proxyOf(name string) string { return name[:max(strings.LastIndexByte(name, ' '), 0)] }

func present(posts map[string]store.Post, proxy string) bool {
	_, ok := posts[fmt.Sprintf("%s %d", proxy, ipc.TopicProxy)]
	return ok
}

// updates gathers, for each proxy, the parts that differ from those in known.
func updates(posts, known map[string]store.Post) map[string]*ipc.Update {
	changed := map[string]*ipc.Update{}
	for name, post := range posts {
		id := proxyOf(name)
		if post.Seal == known[name].Seal || !present(posts, id) {
			continue
		}
		if changed[id] == nil {
			changed[id] = &ipc.Update{}
		}
		if err := json.Unmarshal([]byte(post.Body), changed[id]); err != nil {
			changed[id].Error = "it runs a spine that this one cannot understand"
		}
	}
	return changed
}

// Do implements ipc.Source.
func (s Source) Do(ctx context.Context, proxy string, command ipc.Command) error {
	ctx, cancel := context.WithTimeout(ctx, ipc.CommandTime)
	defer cancel()
	name := rand.Text()
	pubsub, err := s.Store.PubSub(topicAnswers + name)
	if err != nil {
		return err
	}
	defer pubsub.Close()
	if posts, err := pubsub.Read(ctx, topicState, nil); err != nil {
		return err
	} else if !present(posts, proxy) {
		return ipc.ErrGone
	}
	await(ctx, pubsub.Up())
	post(ctx, pubsub, topicCommands+proxy, name, request{Version: ipc.Version, Account: ipc.OwnAccount(), Command: &command})
	for await(ctx, pubsub.Changed()) {
		answers, _ := pubsub.Read(ctx, topicAnswers+name, nil) // it reads again on reconnecting
		var answer ipc.Update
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
