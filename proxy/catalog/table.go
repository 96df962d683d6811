package catalog

import (
	"slices"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/proxy/wire"
)

// Table is the catalog at one moment.
type Table struct {
	Config  *configs.Config
	Entries []*Entry // the servers' tools, in the order of the config
	Meta    []*Entry // spine's own
	Prompts []*Prompt
	// Faults says, by server, what cannot be offered as it was sent.
	Faults map[string][]string
	// ToolsDigest and PromptsDigest change when what clients are shown does.
	ToolsDigest, PromptsDigest uint64

	version                int64
	promised               atomic.Bool
	toolNames, promptNames names
	tools                  map[owner]*Entry
	prompts                map[owner]*Prompt
	readers                map[owner]*call.Tool
	pageNames              names // the URI that reaches a page unqualified
	pages                  map[owner]bool
	appServers             map[string]bool
}

// Entry is one tool.
type Entry struct {
	*call.Tool
	Shown  []byte // the definition as listed
	Hidden string // why it is neither listed nor callable, or empty
	Change string // a change of its definition that nobody has accepted
	// AppOnly is set if only its server's App may call it, and HasPage if it opens that App.
	AppOnly, HasPage bool

	valid []byte // the last definition that was checked
}

// Hide hides e, unless it is already hidden or reason is empty.
func (e *Entry) Hide(reason string) {
	if e.Hidden == "" {
		e.Hidden = reason
	}
}

// Redefine gives e another definition, in a Tool of its own: an earlier Filter
// may still hold the last one.
func (e *Entry) Redefine(definition []byte) {
	tool := *e.Tool
	tool.Definition, e.Tool = definition, &tool
	e.AppOnly = !visibleTo(definition, "model")
}

func (e *Entry) listedAt(minifier configs.Minifier) []byte {
	shown := minify.Tool(e.Definition, minifier)
	if e.Listed != e.Name {
		shown = wire.Set(shown, "name", wire.Quote(e.Listed))
	}
	return shown
}

// ShownTo returns Shown at the level of a session's client, which on a shared proxy may be its own.
func (t *Table) ShownTo(s *call.Session, e *Entry) []byte {
	minifier := s.Config(t.Config).Minifier
	if minifier == t.Config.Minifier || e.Server == call.MetaServer {
		return e.Shown
	}
	shown := e.listedAt(minifier)
	if e.HasPage { // with the URIs that the table gave it
		shown = wire.Set(shown, "_meta", wire.Get(e.Shown, "_meta"))
	}
	return shown
}

// Prompt is one prompt.
type Prompt struct {
	Server, Name string
	Shown        []byte
}

// Sees reports whether a session may use a server.
func (t *Table) Sees(s *call.Session, server string) bool { return Sees(t.Config, s, server) }

// Sees reports whether a session may use a server under cfg.
func Sees(cfg *configs.Config, s *call.Session, server string) bool {
	if server == call.MetaServer {
		return true
	}
	if cfg.Scoped() {
		if settings := s.Config(cfg).Server(server); settings == nil || !settings.Enabled {
			return false
		}
	}
	return s.User == "" || slices.ContainsFunc(cfg.Clients, func(c configs.Client) bool {
		return c.Name == s.User && (c.Servers == nil || slices.Contains(c.Servers, server))
	})
}

// Find returns the tool that a session means by name, hidden or not, or nil.
func (t *Table) Find(s *call.Session, name string) *Entry {
	if e := t.tools[t.toolNames[name]]; e != nil && t.Sees(s, e.Server) {
		return e
	}
	return nil
}

// Entry returns what this table holds for a tool of any table, or nil.
func (t *Table) Entry(tool *call.Tool) *Entry { return t.tools[owner{tool.Server, tool.Name}] }

// Visible returns the servers' tools that a session's model may list and call.
func (t *Table) Visible(s *call.Session) []*call.Tool {
	tools := make([]*call.Tool, 0, len(t.Entries))
	for _, e := range t.Entries {
		if !e.AppOnly && t.offers(s, e) {
			tools = append(tools, e.Tool)
		}
	}
	return tools
}

func (t *Table) offers(s *call.Session, e *Entry) bool {
	return e.Hidden == "" && t.Sees(s, e.Server) && !t.Denies(s, e.Tool)
}

// Denies reports whether a rule hides a tool from this session of a shared proxy.
func (t *Table) Denies(s *call.Session, tool *call.Tool) bool {
	if !t.Config.Scoped() {
		return false
	}
	rule := tool.Rule(s.Config(t.Config))
	return rule != nil && rule.Action == "deny"
}

// FindPrompt returns the prompt that a session means by name, or nil.
func (t *Table) FindPrompt(s *call.Session, name string) *Prompt {
	if p := t.prompts[t.promptNames[name]]; p != nil && t.Sees(s, p.Server) {
		return p
	}
	return nil
}

// Reader returns the Tool that stands for a server's resources or prompts in a
// call, or nil if the server has gone.
func (t *Table) Reader(server string, kind call.Kind) *call.Tool {
	return t.readers[owner{server, string(kind)}]
}
