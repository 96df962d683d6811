package configs

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Grant is one thing that a person can allow: once, for a session, or always.
// Always means a line in spine.toml, which AddGrant writes.
type Grant struct {
	Kind   GrantKind `json:"kind"`
	Server string    `json:"server,omitempty"`
	Tool   string    `json:"tool,omitempty"`
	Value  string    `json:"value,omitempty"`
}

// Granted is a Grant that a person has given to one session.
type Granted struct {
	Grant
	By    string    `json:"by"`
	Since time.Time `json:"since"`
	Once  bool      `json:"once,omitempty"` // the first call that runs by it uses it up
}

// GrantKind says what a Grant allows, and which of its fields count.
type GrantKind string

// The kinds. Those with a list in the config have a row in listGrants.
const (
	GrantTool   GrantKind = "tool"   // Tool of Server runs unasked; with a Value, only on files under it
	GrantServer GrantKind = "server" // every tool of Server does
	GrantWrites GrantKind = "writes" // any tool does, on files under Value
	GrantPath   GrantKind = "path"   // the protected file or folder Value may be used
	GrantRoot   GrantKind = "root"   // so may Value, which is outside allowed_roots
	GrantHost   GrantKind = "host"   // Server's sandbox lets it connect to Value
	GrantRead   GrantKind = "read"   // or read Value
	GrantWrite  GrantKind = "write"  // or change Value

	GrantDestination GrantKind = "destination" // data may go to Value
)

// listGrant is a kind of grant that the config holds as a list of values.
type listGrant struct {
	kind      GrantKind
	key       string // in the entry of the grant's server, if perServer
	perServer bool
	phrase    string              // has a verb for the value
	quote     func(string) string // makes a value an entry that means only that, if it needs to
}

var listGrants = []listGrant{
	{kind: GrantPath, key: "security.path.allowed_patterns", phrase: "the protected path %s", quote: literalPath},
	{kind: GrantRoot, key: "security.path.allowed_roots", phrase: "the folder %s"},
	{kind: GrantHost, key: "sandbox.hosts", perServer: true, phrase: "connections to %s"},
	{kind: GrantRead, key: "sandbox.read", perServer: true, phrase: "reading %s"},
	{kind: GrantWrite, key: "sandbox.write", perServer: true, phrase: "writing to %s"},
	{kind: GrantDestination, key: "flow.trusted_destinations", phrase: "sending to %s", quote: Literal},
}

func literalPath(path string) string { return escapeGlob(filepath.ToSlash(path)) }

func (g Grant) list() (listGrant, bool) {
	i := slices.IndexFunc(listGrants, func(l listGrant) bool { return l.kind == g.Kind })
	if i < 0 {
		return listGrant{}, false
	}
	return listGrants[i], true
}

// NeedsRestart reports whether g takes a new start of its server, and so cannot be given for one call.
func (g Grant) NeedsRestart() bool { return g.Kind == GrantRead || g.Kind == GrantWrite }

// String completes "allow …".
func (g Grant) String() string {
	list, isList := g.list()
	switch {
	case isList && list.perServer:
		return fmt.Sprintf(list.phrase+" for %s", g.Value, g.Server)
	case isList:
		return fmt.Sprintf(list.phrase, g.Value)
	case g.Kind == GrantServer:
		return "every tool of " + g.Server
	case g.Kind == GrantWrites:
		return "writes under " + g.Value
	}
	text := g.Tool
	if g.Server != "" {
		text += " on " + g.Server
	}
	if g.Value != "" {
		text += " under " + g.Value
	}
	return text
}

// JoinGrants completes "allow …" for several.
func JoinGrants(grants []Grant) string {
	texts := make([]string, len(grants))
	for i, g := range grants {
		texts[i] = g.String()
	}
	return strings.Join(texts, " and ")
}

func (g Grant) rule() Rule {
	rule := Rule{Server: g.Server, Pattern: Literal(g.Tool), Action: "allow", RequireConfirmation: new(false)}
	if g.Value != "" {
		rule.Paths = []string{Escape(literalPath(g.Value))}
	}
	return rule
}

func (l listGrant) entry(value string) string {
	if l.quote != nil {
		value = l.quote(value)
	}
	return Escape(value)
}

// Setting shows in one line what AddGrant writes.
func (g Grant) Setting() string {
	if list, ok := g.list(); ok {
		return list.key + " += " + Format(list.entry(g.Value))
	}
	return "[[security.tools]] " + strings.ReplaceAll(strings.TrimSpace(FormatTable(g.rule())), "\n", ", ")
}

// AddGrant returns data with g in force for good.
func AddGrant(data []byte, g Grant) ([]byte, error) {
	if g.Kind == GrantTool {
		return SetRule(data, g.rule())
	}
	list, ok := g.list()
	if !ok {
		return nil, fmt.Errorf("%s can be allowed only for a session", g)
	}
	key := list.key
	if list.perServer {
		_, at, err := findServer(data, g.Server)
		if err != nil {
			return nil, err
		}
		key = join(index("servers", at), key)
	}
	entries := writtenList(data, key)
	if slices.Contains(entries, list.entry(g.Value)) {
		return data, nil
	}
	return SetKey(data, key, append(entries, list.entry(g.Value)))
}

// writtenList returns a list of strings as data has it, with no variable expanded.
func writtenList(data []byte, key string) (entries []string) {
	document, _ := DecodeTOML(FileName, Text(data)) // its callers have parsed it
	update(document, strings.Split(key, "."), func(node any) any {
		list, _ := node.([]any)
		for _, entry := range list {
			entries = append(entries, fmt.Sprint(entry))
		}
		return node
	})
	return entries
}

// WrittenGrant is a Grant in a config, with its texts as they are written there.
type WrittenGrant struct {
	Grant
	listKey  string // the key of its list
	position int    // or the position of its rule
}

// Grants returns what data allows for good.
func Grants(data []byte) (grants []WrittenGrant, err error) {
	c, err := parseForEdit(data)
	if err != nil {
		return nil, err
	}
	for i, rule := range c.Security.Tools {
		if rule.Action != "deny" && rule.RequireConfirmation != nil && !*rule.RequireConfirmation {
			key := index("security.tools", i)
			paths := strings.Join(writtenList(data, join(key, "paths")), ", ")
			grants = append(grants, WrittenGrant{Grant{GrantTool, rule.Server, rule.Pattern, paths}, "", i})
		}
	}
	add := func(kind GrantKind, server, key string) {
		for _, entry := range writtenList(data, key) {
			grants = append(grants, WrittenGrant{Grant{Kind: kind, Server: server, Value: entry}, key, 0})
		}
	}
	for _, list := range listGrants {
		if !list.perServer {
			add(list.kind, "", list.key)
			continue
		}
		for i, server := range c.Servers {
			add(list.kind, server.Name, join(index("servers", i), list.key))
		}
	}
	return grants, nil
}

// RevokeGrant returns data without one of its Grants.
func RevokeGrant(data []byte, g WrittenGrant) ([]byte, error) {
	grants, err := Grants(data)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(grants, g) {
		return nil, errors.New("the config no longer has that grant")
	}
	if g.Kind == GrantTool {
		return revokeRule(data, g.position)
	}
	return SetKey(data, g.listKey, slices.DeleteFunc(writtenList(data, g.listKey), func(entry string) bool { return entry == g.Value }))
}

// revokeRule removes a rule that waives approval. One that does more is kept, and asks instead.
func revokeRule(data []byte, i int) ([]byte, error) {
	c, err := parseForEdit(data)
	if err != nil {
		return nil, err
	}
	rule := c.Security.Tools[i]
	c.Security.Tools = c.Security.Tools[i+1:]
	next := cmp.Or(c.RuleFor(Unescape(rule.Server), Unescape(rule.Pattern)), &Rule{Action: "allow"})
	sameFlow := reflect.DeepEqual(rule.Returns, next.Returns) && reflect.DeepEqual(rule.SendsTo, next.SendsTo)
	if rule.Action == next.Action && (rule.Paths != nil || rule.RateLimit == next.RateLimit && rule.Effect == next.Effect && sameFlow) {
		return removeEntry(data, "security.tools", i)
	}
	return SetKey(data, join(index("security.tools", i), "require_confirmation"), true)
}
