package upstream

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"spine/configs"
	"spine/proxy/transport/process"
	"spine/proxy/wire"
)

// Catalog is what a server has to give. It is never modified once published.
type Catalog struct {
	Revision     string
	Only         era // set if it is known to have just one
	Capabilities wire.Raw
	Instructions string
	Lists        [listKinds]List
	ListedTo     Hello
}

// List is every page of one of a server's lists.
type List struct {
	Items  wire.Raw // an array; nil if it was never fetched
	TTL    int64    // in milliseconds
	Public bool
}

func newCatalog(revision string, hello []byte) *Catalog {
	catalog := &Catalog{Revision: revision, Capabilities: []byte("{}"), Instructions: wire.Text(wire.Get(hello, "instructions"))}
	if capabilities, ok := compact(wire.Get(hello, "capabilities")); ok {
		catalog.Capabilities = capabilities
	}
	return catalog
}

// compact returns an object without its white space, if it is strict JSON.
func compact(value []byte) (object []byte, ok bool) {
	var out bytes.Buffer
	err := json.Compact(&out, value)
	return out.Bytes(), err == nil && wire.IsObject(value)
}

// Catalog returns what the server offers, or nil while that is unknown.
func (s *Server) Catalog() *Catalog { return s.catalog.Load() }

// Has reports whether the server declares the capability at path.
func (o *Catalog) Has(path ...string) bool {
	if o == nil {
		return false
	}
	value := wire.Get(o.Capabilities, path...)
	return !wire.IsAbsent(value) && string(value) != "false"
}

// Items returns one of the lists as a raw array, or nil.
func (o *Catalog) Items(kind ListKind) []byte {
	if o == nil {
		return nil
	}
	return o.Lists[kind].Items
}

func (o *Catalog) count(kind ListKind) (n int) {
	for range wire.Elements(o.Items(kind)) {
		n++
	}
	return n
}

// launchKey changes with whatever decides which server runs, or whether it may.
func launchKey(s configs.Server, cfg *configs.Config) string {
	allowed := s.Program() == "" || process.CheckCommand(s.Program(), cfg.Security.AllowedCommands) == nil
	remote := []any{s.URL, s.Headers, s.HeadersCommand, s.TLSCA, s.TLSCert, s.TLSKey, s.OAuth}
	return digest(fmt.Appendf(nil, "%q %q %q %q %q %q %q %v%s", s.Name, s.Command, s.Args, s.Env, s.Cwd, s.Transport, remote, allowed, s.Sandbox.LaunchKey()))
}

// profileKey is equal for a server with a profile in every project, where it lists the
// same tools. It is "" for any other, whose lists may speak of its project.
func (s *Server) profileKey(hello *Hello) string {
	cfg, settings := s.pool.config.Load(), s.settings.Load()
	if cfg.ProfileOf(settings) == nil {
		return ""
	}
	anywhere := settings.Map(func(_, text string) string {
		if cfg.Checkout == "" {
			return text
		}
		return strings.ReplaceAll(text, configs.Escape(cfg.Checkout), "${PROJECT}")
	})
	anywhere.Sandbox = nil
	return launchKey(anywhere, cfg) + "/kin/" + hello.kind()
}

func digest(text []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(text)) }

// revise publishes a changed copy of the catalog, and caches it. It reports
// whether anything changed.
func (s *Server) revise(hello *Hello, announced Lists, change func(*Catalog)) (changed bool) {
	var catalog Catalog
	var unsaved bool
	s.update(func() {
		if current := s.Catalog(); current != nil {
			catalog = *current
		}
		before := catalog
		change(&catalog)
		s.only = cmp.Or(catalog.Only, s.only)
		catalog.Only = s.only
		s.catalog.Store(&catalog)
		changed = !reflect.DeepEqual(before, catalog)
		unsaved = changed || s.unsaved || s.trust != trustCurrent
		s.unsaved, s.trust = false, trustCurrent
		if changed || announced != 0 {
			s.pool.deps.CatalogChanged(s, announced) // before anyone who waits for the catalog can go on
		}
	})
	if unsaved {
		s.cache(catalog.encode(), s.cacheKeys(hello)...)
		s.cacheForProfile(catalog, hello)
	}
	return changed
}

func (s *Server) cacheForProfile(catalog Catalog, hello *Hello) {
	if key := s.profileKey(hello); key != "" {
		catalog.Lists[Resources], catalog.Lists[Templates] = List{}, List{}
		s.cache(catalog.encode(), key)
	}
}

// remember notes that the server has only one era.
func (s *Server) remember(only era) {
	s.revise(s.pool.hello.Load(), 0, func(catalog *Catalog) { catalog.Only = only })
}
