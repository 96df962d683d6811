package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"strconv"
	"time"

	"spine/ipc"
	"spine/proxy/wire"
)

// ListKind is one of the four lists of a server.
type ListKind int

// The lists.
const (
	Tools ListKind = iota
	Prompts
	Resources
	Templates
	listKinds
)

// ListInfo says how a list travels.
type ListInfo struct{ Method, Key, Capability string }

// Info describes the list.
func (k ListKind) Info() ListInfo {
	return [listKinds]ListInfo{
		{"tools/list", "tools", "tools"},
		{"prompts/list", "prompts", "prompts"},
		{"resources/list", "resources", "resources"},
		{"resources/templates/list", "resourceTemplates", "resources"},
	}[k]
}

// Changed is the notification that the list has changed.
func (k ListKind) Changed() string { return "notifications/" + k.Info().Capability + "/list_changed" }

// Lists is a set of lists.
type Lists uint32

// Set returns the set that holds only k.
func (k ListKind) Set() Lists { return 1 << k }

// Has reports whether k is in the set.
func (l Lists) Has(k ListKind) bool { return l&k.Set() != 0 }

const (
	maxPages = 10_000
	// refreshPause keeps a server that floods list_changed from setting the pace.
	refreshPause = 50 * time.Millisecond
	// How long a client waits for one server's list, and for a newer one than is known.
	listWait  = 5 * time.Second
	freshWait = 500 * time.Millisecond
)

// load fetches the lists that names are made from, and publishes the catalog.
// Resources may be many, and wait until a client asks.
func (s *Server) load(ctx context.Context, c *conn, catalog *Catalog) error {
	var lists [listKinds]List
	var promptsLate bool
	var toolsErr error
	// A server may add tools once it knows its client, and say so meanwhile.
	for round := 0; round == 0 || round < 3 && c.stale.Load()&uint32(Tools.Set()|Prompts.Set()) != 0; round++ {
		c.stale.And(^uint32(Tools.Set() | Prompts.Set()))
		lists[Tools], toolsErr = c.fetch(ctx, Tools)
		if toolsErr != nil {
			if _, refused := errors.AsType[*wire.Error](toolsErr); !refused || !catalog.Has("prompts") && !catalog.Has("resources") {
				return toolsErr
			}
			lists[Tools].Items = s.Catalog().Items(Tools)
		}
		lists[Prompts], promptsLate = s.firstPrompts(ctx, c)
	}
	s.explainDifference(ctx, c.hello, lists[Tools].Items)
	s.revise(c.hello, 0, func(published *Catalog) {
		if catalog.Has("resources") && s.trust != trustInherited {
			lists[Resources], lists[Templates] = published.Lists[Resources], published.Lists[Templates]
		}
		*published = *catalog
		published.Lists, published.ListedTo, s.toolsErr = lists, *c.hello, toolsErr
	})
	if promptsLate {
		s.fetchInBackground(Prompts, time.Now())
	}
	if toolsErr != nil {
		slog.Warn("server "+s.Name+": its last tools stand, and the rest of it is served", "error", toolsErr)
		go s.retryTools(c)
	}
	return nil
}

// retryTools asks for a list of tools that was refused, until it comes. It does
// not keep a lazy server from resting.
func (s *Server) retryTools(c *conn) {
	for pause := firstBackoff; c.ctx.Err() == nil && (pause < maxBackoff || s.stays()); pause = min(2*pause, maxBackoff) {
		within(c.ctx, pause, nil)
		if list, err := c.fetch(c.ctx, Tools); err == nil {
			s.revise(c.hello, 0, func(catalog *Catalog) { catalog.Lists[Tools], s.toolsErr = list, nil })
			s.pool.deps.Changed()
			return
		}
	}
}

// firstPrompts waits only so long for the prompts, since calls wait for it.
// Past that the last ones stand.
func (s *Server) firstPrompts(ctx context.Context, c *conn) (list List, late bool) {
	ctx, cancel := context.WithTimeout(ctx, s.listTimeout(Prompts))
	defer cancel()
	list, err := c.fetch(ctx, Prompts)
	if err == nil {
		return list, false
	}
	late = ctx.Err() != nil
	if late && s.Catalog() != nil {
		return s.Catalog().Lists[Prompts], true
	}
	slog.Warn("server "+s.Name+": its prompts are left out", "error", err)
	return List{Items: []byte("[]")}, late
}

// listTimeout is how long a list is waited for.
func (s *Server) listTimeout(kind ListKind) time.Duration {
	if s.Catalog().Items(kind) != nil {
		return freshWait
	}
	return listWait
}

// fetch reads every page of a list.
func (c *conn) fetch(ctx context.Context, kind ListKind) (List, error) {
	info, catalog := kind.Info(), c.agreed.Load()
	list := List{TTL: math.MaxInt64, Public: true}
	var pages [][]byte
	params := []byte("{}")
	seen, size := map[string]bool{}, 0
	// Some servers have tools and do not declare them.
	for catalog.Has(info.Capability) || kind == Tools && !catalog.Has("prompts") && !catalog.Has("resources") {
		response, err := c.request(ctx, Request{Method: info.Method, Params: params})
		if err != nil {
			return List{}, fmt.Errorf("%s: %w", info.Method, err)
		}
		if response.Error != nil {
			if failure := wire.ErrorOf(response.Error); failure.Code != wire.CodeMethodNotFound {
				return List{}, fmt.Errorf("it refused %s: %w", info.Method, failure)
			}
		}
		page := maps.Collect(wire.Members(response.Result))
		pages = append(pages, page[info.Key])
		ttl, _ := strconv.ParseInt(string(page["ttlMs"]), 10, 64)
		list.TTL = min(list.TTL, max(ttl, 0))
		list.Public = list.Public && wire.TextIs(page["cacheScope"], "public")

		cursor := page["nextCursor"]
		if wire.Text(cursor) == "" || seen[string(cursor)] {
			break
		}
		size += len(response.Result)
		if len(seen) >= maxPages || size > c.server.pool.maxMessage() {
			return List{}, fmt.Errorf("%s has more than %d pages, or is larger than security.max_message_size", info.Method, maxPages)
		}
		seen[string(cursor)], params = true, wire.Set(nil, "cursor", cursor)
	}
	if known := c.server.Catalog().Items(kind); known != nil && len(pages) == 1 && bytes.Equal(pages[0], known) {
		list.Items = known
	} else {
		list.Items = c.join(info, pages)
	}
	return list, nil
}

// join makes one array of the pages of a list. An item that is not strict JSON
// is left out, since a client would refuse the list of every server over it.
func (c *conn) join(info ListInfo, pages [][]byte) []byte {
	var items [][]byte
	for _, page := range pages {
		for item := range wire.Elements(page) {
			if compacted, ok := compact(item); ok {
				items = append(items, compacted)
			} else if c.server.health.worthLogging() {
				slog.Warn("server "+c.server.Name+": left out an item of "+info.Method+" that is no valid JSON object", "name", wire.Text(wire.Get(item, "name")))
			}
		}
	}
	return wire.Array(items...)
}

// Refresh fetches a list, and waits a bounded time for it. A server that is not
// running is left alone if the cached list will do.
func (s *Server) Refresh(ctx context.Context, kind ListKind) {
	wait := s.listTimeout(kind)
	if s.wakesFor(kind) {
		wait = listWait
	} else if s.Catalog().Items(kind) != nil && !s.Running() {
		return
	}
	within(ctx, wait, s.fetchInBackground(kind, time.Now().Add(wait)))
}

// wakesFor reports whether a resting server is started for a list. Resources follow
// its data, so the cache serves only the question that clients put as they start.
func (s *Server) wakesFor(kind ListKind) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	routine := !s.servedCached.Has(kind) && time.Since(s.pool.began) < firstStartWait
	s.servedCached |= kind.Set()
	return kind >= Resources && !routine && s.state == ipc.ServerIdle && s.err == nil && !s.stopsWhenIdle()
}

// fetchInBackground returns a channel that is closed when the list has been
// fetched. A change that comes after the deadline is announced.
func (s *Server) fetchInBackground(kind ListKind, deadline time.Time) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetching[kind] == nil {
		s.fetching[kind] = make(chan struct{})
		go s.refetch(kind, deadline)
	}
	return s.fetching[kind]
}

func (s *Server) refetch(kind ListKind, deadline time.Time) {
	defer s.update(func() {
		close(s.fetching[kind])
		s.fetching[kind] = nil
	})
	var list List
	c, err := s.acquire(s.ctx)
	if err == nil {
		list, err = c.fetch(s.ctx, kind)
	}
	if err != nil && s.ctx.Err() == nil {
		slog.Warn("server "+s.Name+": its last list stands", "error", err)
	}
	if err == nil && s.revise(c.hello, 0, func(catalog *Catalog) { catalog.Lists[kind] = list }) && time.Now().After(deadline) {
		s.pool.deps.CatalogChanged(s, min(kind, Resources).Set())
	}
}

// announce notes the server's word that a list has changed. From here until
// the list is fetched, Settle waits.
func (c *conn) announce(kind ListKind) {
	c.server.update(func() {
		c.stale.Or(uint32(kind.Set()))
		c.server.refreshing = c.server.conn.Load() == c
	})
	wake(c.announced)
}

// keepFresh fetches the lists that the server announces, while c lasts.
func (s *Server) keepFresh(c *conn) {
	defer s.update(func() { s.refreshing = false })
	for {
		select {
		case <-c.announced:
		case <-c.ctx.Done():
			return
		}
		stale := Lists(c.stale.Swap(0))
		fetched := map[ListKind]List{}
		for _, kind := range []ListKind{Tools, Prompts} {
			if !stale.Has(kind) {
				continue
			}
			if list, err := c.fetch(c.ctx, kind); err == nil {
				fetched[kind] = list
			} else if c.ctx.Err() == nil {
				slog.Warn("server "+s.Name+": cannot list again", "error", err)
			}
		}
		s.revise(c.hello, stale, func(catalog *Catalog) {
			for kind, list := range fetched {
				catalog.Lists[kind] = list
			}
		})
		s.update(func() { s.refreshing = c.stale.Load() != 0 })
		time.Sleep(refreshPause)
	}
}
