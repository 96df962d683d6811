package ipc

import (
	"context"
	"slices"
	"sync"

	"spine/ipc/internal/wake"
	"spine/store/event"
)

// Source is a way to reach proxies. Dir is the one for this machine.
type Source interface {
	// Watch reports every proxy, now and later, to sink until ctx ends. A
	// proxy's first update has every part of its state.
	Watch(ctx context.Context, role Role, sink Sink)
	// Do gives one proxy a command, and returns its answer.
	Do(ctx context.Context, proxy string, command Command) error
}

// Sink takes what a Source learns. Its methods never block.
type Sink interface {
	Apply(proxy string, update Update)
	Gone(proxy string)
}

// Client keeps a copy of the state of every proxy, for one reader.
type Client struct {
	sources []*feed
	changed wake.Signal
	stop    context.CancelFunc
	done    sync.WaitGroup

	mu     sync.Mutex
	events []event.Event
	missed bool
}

// News is what a Client knows.
type News struct {
	Proxies []State       // oldest first
	Events  []event.Event // since the last Take
	Missed  bool          // some events may have been skipped, as when a proxy comes or goes; the store has them
}

// Attach watches the proxies of this machine, and the remote ones of any
// further sources. A proxy that several sources reach belongs to the first.
func Attach(role Role, local Source, remote ...Source) *Client {
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{changed: wake.NewSignal(), stop: stop}
	for _, source := range append([]Source{local}, remote...) {
		c.sources = append(c.sources, &feed{Source: source, client: c, states: map[string]*State{}})
	}
	for _, f := range c.sources {
		c.done.Go(func() { f.Watch(ctx, role, f) })
	}
	return c
}

// Changed is ready when Take has something new. Close closes it.
func (c *Client) Changed() <-chan struct{} { return c.changed }

// Take returns the present state, and the events that came since the last call.
func (c *Client) Take() News {
	c.mu.Lock()
	defer c.mu.Unlock()
	news := News{Events: c.events, Missed: c.missed}
	c.events, c.missed = nil, false
	for _, f := range c.sources {
		for id, state := range f.states {
			if c.owner(id) == f {
				news.Proxies = append(news.Proxies, *state)
			}
		}
	}
	slices.SortFunc(news.Proxies, ByAge)
	return news
}

// Add passes on rows that were read from a team's store, less those of sessions
// that this machine's proxies report themselves. It must not follow Close.
func (c *Client) Add(rows []event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var local []State
	for _, state := range c.sources[0].states {
		local = append(local, *state)
	}
	c.queue(slices.DeleteFunc(rows, func(e event.Event) bool { return Connected(local, e.Session) }), false)
}

// Do gives one proxy a command, and returns its answer.
func (c *Client) Do(ctx context.Context, proxy string, command Command) error {
	c.mu.Lock()
	f := c.owner(proxy)
	c.mu.Unlock()
	if f == nil {
		return ErrGone
	}
	return f.Do(ctx, proxy, command)
}

// Close detaches from every proxy. Call it once.
func (c *Client) Close() {
	c.stop()
	c.done.Wait()
	close(c.changed)
}

func (c *Client) owner(proxy string) *feed {
	for _, f := range c.sources {
		if f.states[proxy] != nil {
			return f
		}
	}
	return nil
}

func (c *Client) queue(events []event.Event, missed bool) {
	if len(c.events) > 2*backlog {
		c.events, c.missed = nil, true
	}
	c.events, c.missed = append(c.events, events...), c.missed || missed
	c.changed.Raise()
}

// feed is the Sink of one source.
type feed struct {
	Source
	client *Client
	states map[string]*State
}

func (f *feed) Apply(proxy string, u Update) {
	c := f.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.states[proxy] == nil {
		f.states[proxy] = &State{Proxy: Proxy{ID: proxy}, Remote: f != c.sources[0]}
		c.missed = true
	}
	f.states[proxy].Apply(u)
	if c.owner(proxy) == f {
		c.queue(u.Events, u.Missed)
	}
}

func (f *feed) Gone(proxy string) {
	c := f.client
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(f.states, proxy)
	c.queue(nil, true)
}
