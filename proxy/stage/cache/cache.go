// Package cache answers repeated reads from memory. A Stage is safe for
// concurrent use, and holds no lock while it looks at a file.
package cache

import (
	"context"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

// maxBytes bounds the results that are kept, whatever max_entries says.
const maxBytes = 64 << 20

// Stage is the cache's step in the chain.
type Stage struct {
	current atomic.Pointer[cache] // nil while it is off

	mu      sync.Mutex
	servers map[string]*writes // they outlive a reload, as calls in flight do
}

// writes counts the calls to one server that may write.
type writes struct{ begun, ended atomic.Uint64 }

// cache is the entries made under one config. Stage.mu guards entries and size.
type cache struct {
	configs.ToolCache
	tools   call.Memo[tool]
	entries *simplelru.LRU[key, *entry]
	size    int
}

type tool struct {
	cacheable bool
	writes    *writes
}

// key has the session in it, because a masked secret is known only to the
// session that saw it, and a server may answer each client differently.
type key struct {
	session      string
	server, name string
	args         [sha256.Size]byte
}

// digest is equal for the same arguments in any order. The order of keys inside
// one may matter, as in a sort specification.
func digest(args []byte) [sha256.Size]byte {
	var members []string
	for name, value := range wire.Members(args) {
		members = append(members, strconv.Quote(name)+string(value))
	}
	slices.Sort(members)
	return sha256.Sum256([]byte(strings.Join(members, ",")))
}

type entry struct {
	result *call.Result
	stored time.Time
	writes uint64 // that had begun on its server
	files  []file
}

// New returns a Stage that is off until Configure turns it on.
func New() *Stage { return &Stage{servers: map[string]*writes{}} }

// Name implements call.Stage.
func (*Stage) Name() string { return "cache" }

// Configure applies config, and starts empty: the entries so far were masked
// and filtered by another.
func (s *Stage) Configure(config *configs.Config) { s.current.Store(newCache(config.ToolCache)) }

// Purge drops every entry. Call it when the plugins have changed.
func (s *Stage) Purge() {
	if old := s.current.Load(); old != nil {
		s.current.CompareAndSwap(old, newCache(old.ToolCache))
	}
}

func newCache(settings configs.ToolCache) *cache {
	if !settings.Enabled || settings.MaxEntries < 1 {
		return nil
	}
	k := &cache{ToolCache: settings}
	k.entries, _ = simplelru.NewLRU(settings.MaxEntries, func(_ key, e *entry) { k.size -= len(e.result.Body) }) // fails only below one
	return k
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	k := s.current.Load()
	if k == nil || c.Kind != call.KindTool {
		return next(ctx, c)
	}
	t := k.tools.Get(c.Tool, func(t *call.Tool) tool { return s.describe(k, t) })
	if c.Effect() != call.Read {
		t.writes.begun.Add(1)
		defer t.writes.ended.Add(1)
		return next(ctx, c)
	}
	if !t.cacheable || c.Access.Opaque || c.NeedsApproval {
		return next(ctx, c)
	}
	return s.read(ctx, c, k, t.writes, next)
}

// read answers from the cache, or else from the server, and keeps that answer if it may.
func (s *Stage) read(ctx context.Context, c *call.Call, k *cache, w *writes, next call.Handler) *call.Result {
	ended := w.ended.Load()
	id := key{c.Session.ID, c.Tool.Server, c.Tool.Name, digest(c.Args)}
	var previous []file
	e := s.get(k, id)
	if e != nil {
		previous = e.files
	}
	// The files are looked at before the server reads them, so that an entry
	// is never newer in its stamps than in its content.
	files, known := look(c.Access.Paths(), previous)
	if e != nil && known && e.writes == w.begun.Load() && slices.EqualFunc(files, previous, file.same) {
		s.put(k, id, &entry{e.result, e.stored, e.writes, files})
		r := e.result.Clone()
		r.Outcome = event.OutcomeCached
		return r
	}
	notes, asked := len(c.Notes), time.Now()
	r := next(ctx, c)
	// A result that addresses the model must raise its alarm each time, and
	// one that rests on the client's answer must ask again.
	flagged := slices.ContainsFunc(c.Notes[notes:], func(note event.Note) bool { return note.Event == event.Injection })
	if known && r.Outcome == event.OutcomeOK && !flagged && !r.Asked && w.begun.Load() == ended {
		s.put(k, id, &entry{r.Clone(), asked, ended, files})
	}
	return r
}

func (s *Stage) describe(k *cache, t *call.Tool) tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.servers[t.Server] == nil {
		s.servers[t.Server] = &writes{}
	}
	matches := func(pattern string) bool { return configs.Match(pattern, t.Names...) }
	return tool{slices.ContainsFunc(k.CacheableTools, matches), s.servers[t.Server]}
}

// get also reads the wall clock, since the monotonic one stands still while a laptop sleeps.
func (s *Stage) get(k *cache, id key) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, ok := k.entries.Get(id)
	if now := time.Now(); ok && max(now.Sub(e.stored), now.Round(0).Sub(e.stored)) >= k.TTL.Duration() {
		k.entries.Remove(id)
		return nil
	}
	return e
}

func (s *Stage) put(k *cache, id key, e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k.entries.Remove(id)
	if len(e.result.Body) > maxBytes/2 {
		return
	}
	k.entries.Add(id, e)
	for k.size += len(e.result.Body); k.size > maxBytes; {
		k.entries.RemoveOldest()
	}
}
