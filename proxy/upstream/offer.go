package upstream

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"

	"spine/configs"
	"spine/proxy/transport/process"
	"spine/proxy/wire"
)

const offerBucket = "offers"

// Offer is what a server has to give. It is never modified once published.
type Offer struct {
	Revision     string
	Only         era `json:",omitempty"` // set if it is known to have just one
	Capabilities wire.Raw
	Instructions string
	Lists        [listKinds]List

	inherited bool // from the server that this one replaces, until its own is known
}

// List is every page of one of a server's lists.
type List struct {
	Items  wire.Raw // an array; nil if it was never fetched
	TTL    int64    // in milliseconds
	Public bool
}

func newOffer(revision string, hello []byte) *Offer {
	offer := &Offer{Revision: revision, Capabilities: []byte("{}"), Instructions: wire.Text(wire.Get(hello, "instructions"))}
	if capabilities, err := compact(wire.Get(hello, "capabilities")); err == nil && wire.IsObject(capabilities) {
		offer.Capabilities = capabilities
	}
	return offer
}

// compact makes JSON from one server fit to stand beside that of others.
func compact(value []byte) ([]byte, error) {
	var out bytes.Buffer
	err := json.Compact(&out, bytes.ToValidUTF8(value, []byte("\uFFFD")))
	return out.Bytes(), err
}

// Offer returns what the server offers, or nil while that is unknown.
func (s *Server) Offer() *Offer { return s.offer.Load() }

// Has reports whether the server declares the capability at path.
func (o *Offer) Has(path ...string) bool {
	if o == nil {
		return false
	}
	value := wire.Get(o.Capabilities, path...)
	return !wire.IsAbsent(value) && string(value) != "false"
}

// Items returns one of the lists as a raw array, or nil.
func (o *Offer) Items(kind ListKind) []byte {
	if o == nil {
		return nil
	}
	return o.Lists[kind].Items
}

func (o *Offer) count(kind ListKind) (n int) {
	for range wire.Elements(o.Items(kind)) {
		n++
	}
	return n
}

// launchKey changes with whatever decides which server runs, or whether it may.
func launchKey(s configs.Server, cfg *configs.Config) string {
	allowed := s.Command == "" || process.CheckCommand(s.Command, cfg.Security.AllowedCommands) == nil
	return digest(fmt.Appendf(nil, "%q %q %q %q %q %q %q %q %v %v", s.Name, s.Command, s.Args, s.Env, s.Cwd, s.Transport, s.URL, s.Headers, s.OAuth, allowed))
}

func digest(text []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(text)) }

// cacheKeys names the offer made to this kind of client, then the last one
// made to any: some servers list tools by what the client can do.
func (s *Server) cacheKeys(hello *Hello) []string {
	return []string{s.launch + "/" + digest(append([]byte(hello.Revision), hello.Capabilities...)), s.launch}
}

// recall publishes the offer from an earlier start, if there is one.
func (s *Server) recall() {
	for _, key := range s.cacheKeys(s.pool.hello.Load()) {
		if stored, _ := s.pool.deps.Cache.Get(offerBucket, key); wire.IsObject(stored) {
			offer := decodeOffer(stored)
			s.update(func() { s.only = offer.Only })
			s.offer.Store(offer)
			s.pool.deps.Offered(s, 0)
			return
		}
	}
}

// decodeOffer leaves the lists raw, since start-up waits for it.
func decodeOffer(stored []byte) *Offer {
	offer := &Offer{
		Revision: wire.Text(wire.Get(stored, "Revision")), Capabilities: wire.Get(stored, "Capabilities"),
		Instructions: wire.Text(wire.Get(stored, "Instructions")),
	}
	for key, value := range wire.Members(stored) {
		if key == "Only" {
			offer.Only = era(wire.Text(value))
		}
		kind := Tools
		for list := range wire.Elements(value) {
			if items := wire.Get(list, "Items"); wire.IsArray(items) && kind < listKinds {
				ttl, _ := strconv.ParseInt(string(wire.Get(list, "TTL")), 10, 64)
				offer.Lists[kind] = List{Items: items, TTL: ttl, Public: wire.IsTrue(wire.Get(list, "Public"))}
			}
			kind++
		}
	}
	return offer
}

// revise publishes a changed copy of the offer, and caches it.
func (s *Server) revise(hello *Hello, announced Lists, change func(*Offer)) {
	var offer Offer
	var before []byte
	s.update(func() {
		if current := s.Offer(); current != nil {
			offer, before = *current, wire.Marshal(current)
		}
		change(&offer)
		s.only = cmp.Or(offer.Only, s.only)
		offer.Only, offer.inherited = s.only, false
		s.offer.Store(&offer)
	})
	after := wire.Marshal(&offer)
	if !bytes.Equal(before, after) || announced != 0 {
		s.pool.deps.Offered(s, announced)
	}
	for _, key := range s.cacheKeys(hello) {
		if stored, _ := s.pool.deps.Cache.Get(offerBucket, key); bytes.Equal(stored, after) {
			continue
		}
		if err := s.pool.deps.Cache.Put(offerBucket, key, after); err != nil {
			slog.Warn("cannot cache the catalog", "server", s.Name, "error", err)
		}
	}
}

// remember notes that the server has only one era.
func (s *Server) remember(only era) {
	s.revise(s.pool.hello.Load(), 0, func(offer *Offer) { offer.Only = only })
}
