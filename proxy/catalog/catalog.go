// Package catalog merges what the servers offer into one table of names.
// A Catalog is safe for concurrent use, and a Table never changes.
package catalog

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/event"
)

// Source is what one server lists, as raw arrays.
type Source struct {
	Server         string
	Tools, Prompts []byte
	MirrorsHeaders bool // its calls carry the arguments that are marked x-mcp-header as headers too
}

// Filter may hide the entries of servers, or change their definitions, before
// anything else sees them.
type Filter func(cfg *configs.Config, entries []*Entry)

// Deps is what a Catalog is built from.
type Deps struct {
	Config  func() *configs.Config
	Sources func() []Source
	Meta    func() []*call.Tool // spine's own tools, as the config stands
	Filters []Filter
	// NameLength returns the longest name of a tool that the clients take, or 0 for MCP's usual limit.
	NameLength func() int
}

// Catalog holds the current Table, and builds it when it is needed.
type Catalog struct {
	deps    Deps
	version atomic.Int64
	table   atomic.Pointer[Table]

	building              sync.Mutex
	tools, prompts, pages names // every name that clients may have seen, for good
}

// New returns a Catalog that has built nothing yet.
func New(deps Deps) *Catalog {
	return &Catalog{deps: deps, tools: names{}, prompts: names{}, pages: names{}}
}

// Invalidate says that something which the table is built from has changed.
func (c *Catalog) Invalidate() { c.version.Add(1) }

// Outdated reports whether something has changed since t was built.
func (c *Catalog) Outdated(t *Table) bool { return t.version != c.version.Load() }

// Table returns the current table for a client's use. From then on its names
// never pass to another owner.
func (c *Catalog) Table() *Table {
	if t := c.table.Load(); t != nil && !c.Outdated(t) && t.promised.Load() {
		return t
	}
	c.building.Lock()
	defer c.building.Unlock()
	t := c.current()
	if !t.promised.Swap(true) {
		maps.Copy(c.tools, t.toolNames)
		maps.Copy(c.prompts, t.promptNames)
		maps.Copy(c.pages, t.pageNames)
	}
	return t
}

// Peek returns the current table, and promises nothing.
func (c *Catalog) Peek() *Table {
	c.building.Lock()
	defer c.building.Unlock()
	return c.current()
}

func (c *Catalog) current() *Table {
	version := c.version.Load()
	if t := c.table.Load(); t != nil && t.version == version {
		return t
	}
	t := c.build()
	t.version = version
	c.table.Store(t)
	return t
}

// Name implements call.Stage.
func (*Catalog) Name() string { return "catalog" }

// Handle implements call.Stage: it refuses what Check does.
func (c *Catalog) Handle(ctx context.Context, request *call.Call, next call.Handler) *call.Result {
	if refusal := c.Check(request); refusal != nil {
		return refusal
	}
	return next(ctx, request)
}

// Check refuses a call to a tool that is hidden, or that is no longer what the
// guards took it for.
func (c *Catalog) Check(request *call.Call) *call.Result {
	t, tool := c.Table(), request.Tool
	refuse := func(message string, rule configs.Setting) *call.Result {
		return request.Refuse(event.Note{Guard: "catalog", Event: event.ToolBlocked, Severity: event.SeverityMedium, Message: message, Rule: rule})
	}
	if tool.Server == call.BuiltinServer { // the client lists those
		return nil
	}
	if !t.Sees(request.Session, tool.Server) {
		return refuse("this client may no longer use the server "+tool.Server+".", configs.Setting{Key: "servers", Server: tool.Server})
	}
	if request.Kind != call.KindTool {
		return nil
	}
	switch entry := t.Entry(tool); {
	case entry == nil:
		return request.Fail(event.OutcomeFailed, "The server %s no longer offers %s.", tool.Server, tool.Name)
	case entry.Hidden != "" && entry.Change != "":
		return refuse(entry.Hidden, configs.Setting{Key: "security.pin_tools"})
	case entry.Hidden != "":
		return refuse(entry.Hidden, configs.Setting{})
	case entry.Effect != tool.Effect:
		return request.Fail(event.OutcomeFailed, "The definition of %s changed while this call waited, so it did not run. Call it again.", tool.Listed)
	}
	return nil
}
