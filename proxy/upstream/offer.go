package upstream

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	"spine/configs"
	"spine/proxy/transport/process"
	"spine/proxy/wire"
)

// Offer is what a server has to give. It is never modified once published.
type Offer struct {
	Revision     string
	Only         era // set if it is known to have just one
	Capabilities wire.Raw
	Instructions string
	Lists        [listKinds]List
}

// List is every page of one of a server's lists.
type List struct {
	Items  wire.Raw // an array; nil if it was never fetched
	TTL    int64    // in milliseconds
	Public bool
}

func newOffer(revision string, hello []byte) *Offer {
	offer := &Offer{Revision: revision, Capabilities: []byte("{}"), Instructions: wire.Text(wire.Get(hello, "instructions"))}
	if capabilities, ok := compact(wire.Get(hello, "capabilities")); ok {
		offer.Capabilities = capabilities
	}
	return offer
}

// compact returns an object without its white space, if it is strict JSON.
func compact(value []byte) (object []byte, ok bool) {
	var out bytes.Buffer
	err := json.Compact(&out, value)
	return out.Bytes(), err == nil && wire.IsObject(value)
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

// revise publishes a changed copy of the offer, and caches it. It reports
// whether anything changed.
func (s *Server) revise(hello *Hello, announced Lists, change func(*Offer)) (changed bool) {
	var offer Offer
	var unsaved bool
	s.update(func() {
		if current := s.Offer(); current != nil {
			offer = *current
		}
		before := offer
		change(&offer)
		s.only = cmp.Or(offer.Only, s.only)
		offer.Only = s.only
		s.offer.Store(&offer)
		changed = !reflect.DeepEqual(before, offer)
		unsaved, s.trust = changed || s.trust != trustCurrent, trustCurrent
		if changed || announced != 0 {
			s.pool.deps.Offered(s, announced) // before anyone who waits for the offer can go on
		}
	})
	if unsaved {
		s.cache(offer.encode(), s.cacheKeys(hello)...)
	}
	return changed
}

// remember notes that the server has only one era.
func (s *Server) remember(only era) {
	s.revise(s.pool.hello.Load(), 0, func(offer *Offer) { offer.Only = only })
}
