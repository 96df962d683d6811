package upstream

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"spine/proxy/wire"
)

const offerBucket = "offers"

// trust says how far a server's offer can stand in for the live one.
type trust int

const (
	trustNone        trust = iota
	trustInherited         // it is that of the server which this one replaces
	trustOtherClient       // it was made to a client with other capabilities
	trustOverdue           // there is none, and an earlier start waited in vain
	trustCurrent
)

// How long a list waits for a server's first offer, and for its first offer to
// this kind of client.
const (
	firstStartWait  = 10 * time.Second
	otherClientWait = 1500 * time.Millisecond
)

// cacheKeys names the offer made to this kind of client, then the last one
// made to any: some servers list tools by what the client can do.
func (s *Server) cacheKeys(hello *Hello) []string {
	return []string{s.launch + "/" + digest(hello.Capabilities), s.launch}
}

func (s *Server) overdueKey() string { return s.launch + "/overdue" }

func (s *Server) cache(value []byte, keys ...string) {
	for _, key := range keys {
		if err := s.pool.deps.Cache.Put(offerBucket, key, value); err != nil {
			slog.Warn("cannot cache the catalog", "server", s.Name, "error", err)
		}
	}
}

// recall publishes the offer from an earlier start, if there is one.
func (s *Server) recall() {
	for i, key := range s.cacheKeys(s.pool.hello.Load()) {
		stored, _ := s.pool.deps.Cache.Get(offerBucket, key)
		if offer := decodeOffer(stored); offer != nil {
			s.update(func() {
				s.only, s.trust = offer.Only, []trust{trustCurrent, trustOtherClient}[i]
				s.offer.Store(offer)
				s.pool.deps.Offered(s, 0)
			})
			return
		}
	}
	if overdue, _ := s.pool.deps.Cache.Get(offerBucket, s.overdueKey()); overdue != nil {
		s.update(func() { s.trust = trustOverdue })
	}
}

func (s *Server) inDoubt() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trust != trustCurrent
}

// expectOffer sets until when the live offer may be waited for, as the server starts.
func (s *Server) expectOffer() {
	s.update(func() {
		lazy := s.settings.Load().Lazy
		switch s.knownBy = time.Now(); {
		case s.trust < trustOtherClient, s.trust == trustCurrent && !lazy:
			s.knownBy = s.knownBy.Add(firstStartWait)
		case !lazy:
			s.knownBy = s.knownBy.Add(otherClientWait)
		}
	})
}

// AwaitOffer waits, for a bounded time, until the offer is the server's own
// to this kind of client. A server that keeps it waiting in vain is not waited
// for at later starts.
func (s *Server) AwaitOffer(ctx context.Context) {
	came := s.awaitStarting(ctx, func() bool { return s.trust >= trustOverdue || s.err != nil })
	if !came && ctx.Err() == nil && s.ctx.Err() == nil && s.Offer() == nil {
		s.overdue.Do(func() { s.cache([]byte("true"), s.overdueKey()) })
	}
}

// AwaitLiveOffer is AwaitOffer for what a cached offer lacks: the server may
// have gained it since.
func (s *Server) AwaitLiveOffer(ctx context.Context) {
	s.AwaitOffer(ctx)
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

// encode and decodeOffer leave the lists raw, since start-up waits for them.
func (o *Offer) encode() []byte {
	fields := [][]byte{wire.Quote(o.Revision), wire.Quote(string(o.Only)), wire.Quote(o.Instructions), o.Capabilities}
	for _, list := range o.Lists {
		items := list.Items
		if items == nil {
			items = []byte("null")
		}
		fields = append(fields, strconv.AppendInt(nil, list.TTL, 10), strconv.AppendBool(nil, list.Public), items)
	}
	return wire.Array(fields...)
}

// decodeOffer returns nil for anything that encode did not write.
func decodeOffer(stored []byte) *Offer {
	fields := slices.Collect(wire.Elements(stored))
	if len(fields) != 4+3*int(listKinds) {
		return nil
	}
	offer := &Offer{Revision: wire.Text(fields[0]), Only: era(wire.Text(fields[1])), Instructions: wire.Text(fields[2]), Capabilities: fields[3]}
	for kind := range offer.Lists {
		list, fields := &offer.Lists[kind], fields[4+3*kind:]
		list.TTL, _ = strconv.ParseInt(string(fields[0]), 10, 64)
		if list.Public = wire.IsTrue(fields[1]); wire.IsArray(fields[2]) {
			list.Items = fields[2]
		}
	}
	return offer
}
