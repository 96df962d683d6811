// Package router lists few tools and finds the rest on request. It ranks the
// original definitions by keywords and, once they are embedded, by meaning. It
// hides tools and never authorises one. A Router is safe for concurrent use.
package router

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/store"
)

// Store keeps vectors for every proxy on the machine, and knows past use.
type Store interface {
	Get(bucket, key string) ([]byte, error)
	PutAll(bucket string, values map[string][]byte) error
	MostUsed(ctx context.Context, since time.Time) ([]store.Group, error)
}

// Host is what a Router needs of the proxy.
type Host struct {
	Store  Store
	Record call.Recorder
	// Visible returns the tools of servers that a session may see.
	Visible func(*call.Session) []*call.Tool
	// Resolve returns the tool that a session's call by this name would
	// reach, or nil.
	Resolve func(session *call.Session, name string) *call.Tool
	// Dispatch is the whole chain.
	Dispatch call.Handler
	// ListChanged tells a session to list again, if its revision allows that.
	ListChanged func(*call.Session)
	// Background lets the router download the model and embed the catalog
	// unasked. A command that soon exits leaves it off.
	Background bool
}

// Router decides which tools are listed, and answers the meta-tools that reach
// the others. As a stage, it notes which tools each session uses.
type Router struct {
	host             Host
	setContext, call *call.Tool
	popularity       func() map[toolID]int

	config atomic.Pointer[configs.Config]
	index  atomic.Pointer[index]
	mu     sync.Mutex // over replacing the index
}

// toolID outlasts the *call.Tool values that the catalog makes for a tool.
type toolID struct{ server, name string }

func idOf(t *call.Tool) toolID { return toolID{t.Server, t.Name} }

// New returns a Router that needs Configure before any other method.
func New(host Host) *Router {
	r := &Router{host: host}
	r.setContext, r.call = call.MetaTool(setContextDefinition, r.runSetContext), call.MetaTool(callDefinition, r.runCall)
	r.popularity = sync.OnceValue(r.loadPopularity)
	r.index.Store(newIndex(nil, nil))
	return r
}

// Name implements call.Stage.
func (*Router) Name() string { return "router" }

// Configure applies config to the lists and searches that follow.
func (r *Router) Configure(config *configs.Config) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old, x := r.config.Swap(config), r.index.Load()
	if old != nil && old.Routing.EmbeddingModel == config.Routing.EmbeddingModel && old.AnyClient(routes) == config.AnyClient(routes) {
		return
	}
	x.embedder.close()
	r.replace(newIndex(x.tools, newEmbedder(config.Routing.EmbeddingModel, r.host.Store)))
}

// SetCatalog gives the router every tool that some session may see.
func (r *Router) SetCatalog(tools []*call.Tool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	x := r.index.Load()
	if !slices.EqualFunc(x.tools, tools, func(a, b *call.Tool) bool {
		return idOf(a) == idOf(b) && a.Listed == b.Listed && bytes.Equal(a.Definition, b.Definition)
	}) {
		r.replace(newIndex(tools, x.embedder))
	}
}

func (r *Router) replace(x *index) {
	r.index.Swap(x).replaced.Store(true)
	r.prepare(x)
}

// prepare embeds the catalog in the background, if routing needs that.
func (r *Router) prepare(x *index) {
	if r.host.Background && r.config.Load().AnyClient(routes) && x.takeTurn() {
		go func() {
			x.keywords()
			if err := x.embed(); err != nil && x.embedder.ctx.Err() == nil {
				slog.Warn("routing by keywords alone", "error", err)
			}
		}()
	}
}

// Close ends a download, and the model's process.
func (r *Router) Close() { r.index.Load().embedder.close() }

func routes(config *configs.Config) bool { return config.Routing.MaxTools > 0 }

func abridges(config *configs.Config) bool { return config.Minifier.Level >= minify.Brief }

// Tools returns the meta-tools that some client can call. List has them as they are shown.
func (r *Router) Tools() []*call.Tool { return r.toolsOf(r.config.Load()) }

func (r *Router) toolsOf(config *configs.Config) []*call.Tool {
	switch {
	case config.AnyClient(routes):
		return []*call.Tool{r.setContext, r.call}
	case config.AnyClient(abridges):
		return []*call.Tool{r.setContext}
	}
	return nil
}

// Owns reports whether a meta-tool is one of the router's.
func (r *Router) Owns(tool *call.Tool) bool { return tool == r.setContext || tool == r.call }

// Handle implements call.Stage.
func (r *Router) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	result := next(ctx, c)
	if routes(c.Session.Config(r.config.Load())) && c.Kind == call.KindTool && result.OK() {
		call.State[session](c.Session).use(idOf(c.Tool))
	}
	return result
}

// recentTools is how many of a session's last tools count as recent.
const recentTools = 8

// session is what the router knows of one client. Its slices are replaced,
// never written into.
type session struct {
	mu      sync.Mutex
	recent  []toolID // newest first
	context []toolID // the matches of the last spine_set_context
}

func (s *session) use(id toolID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.recent) == 0 || s.recent[0] != id {
		older := slices.DeleteFunc(slices.Clone(s.recent), func(other toolID) bool { return other == id })
		s.recent = slices.Insert(older[:min(len(older), recentTools-1)], 0, id)
	}
}

// follow sets the context, and reports whether it changed.
func (s *session) follow(matches []toolID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := !slices.Equal(s.context, matches)
	s.context = matches
	return changed
}

func (s *session) state() (recent, context []toolID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recent, s.context
}
