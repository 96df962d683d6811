package upstream

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"spine/configs"
	"spine/proxy/wire"
)

const catalogBucket = "offers"

// trust says how far a server's catalog can stand in for the live one.
type trust int

const (
	trustNone        trust = iota
	trustInherited         // it is that of the server which this one replaces
	trustOtherClient       // it was made to a client with other capabilities
	trustOverdue           // there is none, and an earlier start waited in vain
	trustCurrent
)

// How long a list waits for a server's first catalog, and for its first catalog to
// this kind of client.
const (
	firstStartWait  = 10 * time.Second
	otherClientWait = 1500 * time.Millisecond
)

// kindKey names the last catalog made to this kind of client: some servers list
// tools by what the client can do.
func (s *Server) kindKey(hello *Hello) string { return s.launch + "/" + hello.kind() }

// clientKey names the one made to it in this folder, where the same command may be another program.
func (s *Server) clientKey(hello *Hello) string {
	written := s.settings.Load().Cwd
	if folder, _ := configs.Expand(written); folder != written {
		return s.kindKey(hello) + "/in/" + digest([]byte(folder))
	}
	return s.kindKey(hello)
}

// cacheKeys also names the last one made in any folder, and to any client.
func (s *Server) cacheKeys(hello *Hello) []string {
	return slices.Compact([]string{s.clientKey(hello), s.kindKey(hello), s.launch})
}

func (s *Server) overdueKey() string { return s.launch + "/overdue" }

func (s *Server) cache(value []byte, keys ...string) {
	for _, key := range keys {
		if err := s.pool.deps.Cache.Put(catalogBucket, key, value); err != nil {
			slog.Warn("cannot cache the catalog", "server", s.Name, "error", err)
		}
	}
}

// recall publishes the catalog from an earlier start, if there is one. Failing
// this client's own, it takes the one that setup made in its name, and then those
// of other projects. The plain one comes next, since it is the least likely to
// hold a tool that this client lacks.
func (s *Server) recall() {
	s.recallResidence()
	client, plain := s.pool.client.Load(), PlainHello()
	hellos := []*Hello{s.pool.hello.Load()}
	if client.Title != "" {
		hellos = append(hellos, new(HelloOf(*client)))
	}
	for _, keyOf := range []func(*Hello) string{s.clientKey, s.kindKey, s.profileKey} {
		for _, hello := range hellos {
			if s.recallFrom(keyOf(hello), trustCurrent) {
				return
			}
		}
	}
	for _, key := range append(s.cacheKeys(&plain), s.profileKey(&plain)) {
		if s.recallFrom(key, trustOtherClient) {
			return
		}
	}
	if overdue, _ := s.pool.deps.Cache.Get(catalogBucket, s.overdueKey()); overdue != nil {
		s.update(func() { s.trust = trustOverdue })
	}
}

// recallFrom reports whether the cache has a catalog under key, and publishes that.
func (s *Server) recallFrom(key string, trust trust) bool {
	stored, _ := s.pool.deps.Cache.Get(catalogBucket, key)
	catalog := decodeCatalog(stored)
	if catalog == nil {
		return false
	}
	s.update(func() {
		s.only, s.trust = catalog.Only, trust
		s.unsaved = key != s.clientKey(s.pool.hello.Load())
		s.catalog.Store(catalog)
		s.pool.deps.CatalogChanged(s, 0)
	})
	return true
}

func (s *Server) inDoubt() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trust != trustCurrent
}

// expectCatalog sets until when the live catalog may be waited for, as the server starts.
func (s *Server) expectCatalog() {
	s.update(func() {
		lazy := s.stopsWhenIdle()
		s.knownBy = time.Now()
		switch {
		case s.trust < trustOtherClient, s.trust == trustCurrent && !lazy:
			s.knownBy = s.knownBy.Add(firstStartWait)
		case !lazy:
			s.knownBy = s.knownBy.Add(min(otherClientWait, cmp.Or(s.pool.client.Load().ListTimeout/2, otherClientWait)))
		}
	})
}

// AwaitCatalog waits, for a bounded time, until the catalog is the server's own
// to this kind of client. A server that keeps it waiting in vain is not waited
// for at later starts.
func (s *Server) AwaitCatalog(ctx context.Context) {
	came := s.awaitStarting(ctx, func() bool { return s.trust >= trustOverdue || s.err != nil })
	if !came && ctx.Err() == nil && s.ctx.Err() == nil && s.Catalog() == nil {
		s.overdue.Do(func() { s.cache([]byte("true"), s.overdueKey()) })
	}
}

// AwaitLiveCatalog is AwaitCatalog for what a cached catalog lacks: the server may
// have gained it since.
func (s *Server) AwaitLiveCatalog(ctx context.Context) {
	s.AwaitCatalog(ctx)
	s.update(func() {
		if s.attempts == 0 && !s.searched && !s.stopsWhenIdle() {
			s.demanded, s.searched, s.knownBy = true, true, time.Now().Add(firstStartWait)
			s.poke()
		}
	})
	s.awaitStarting(ctx, func() bool { return s.attempts > 0 })
}

// awaitStarting is await, for as long as a start is waited for.
func (s *Server) awaitStarting(ctx context.Context, condition func() bool) bool {
	s.mu.Lock()
	ctx, cancel := context.WithDeadline(ctx, s.knownBy)
	s.mu.Unlock()
	defer cancel()
	return s.await(ctx, condition)
}

// encode and decodeCatalog leave the lists raw, since start-up waits for them.
func (o *Catalog) encode() []byte {
	fields := [][]byte{
		wire.Quote(o.Revision), wire.Quote(string(o.Only)), wire.Quote(o.Instructions), o.Capabilities,
		wire.Quote(o.ListedTo.Revision), wire.Quote(string(o.ListedTo.Capabilities)),
	}
	for _, list := range o.Lists {
		items := list.Items
		if items == nil {
			items = []byte("null")
		}
		fields = append(fields, strconv.AppendInt(nil, list.TTL, 10), strconv.AppendBool(nil, list.Public), items)
	}
	return wire.Array(fields...)
}

// decodeCatalog returns nil for anything that encode did not write.
func decodeCatalog(stored []byte) *Catalog {
	fields := slices.Collect(wire.Elements(stored))
	if len(fields) != 6+3*int(listKinds) {
		return nil
	}
	catalog := &Catalog{Revision: wire.Text(fields[0]), Only: era(wire.Text(fields[1])), Instructions: wire.Text(fields[2]), Capabilities: fields[3]}
	catalog.ListedTo = Hello{Revision: wire.Text(fields[4]), Capabilities: []byte(wire.Text(fields[5]))}
	for kind := range catalog.Lists {
		list, fields := &catalog.Lists[kind], fields[6+3*kind:]
		list.TTL, _ = strconv.ParseInt(string(fields[0]), 10, 64)
		list.Public = wire.IsTrue(fields[1])
		if wire.IsArray(fields[2]) {
			list.Items = fields[2]
		}
	}
	return catalog
}
