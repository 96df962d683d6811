package configs

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Setting names the part of a config by which a guard refused or held a call.
// The zero value stands for a rule that is built in.
type Setting struct {
	Key string `json:"key"` // with no positions in it: "servers.token_limit"
	// Server and Name choose among the entries of an array of tables.
	Server string `json:"server,omitempty"` // of a rule, or the server's own name
	Name   string `json:"name,omitempty"`   // a rule's pattern, or a client's name
}

const rulesKey = "security.tools"

// Setting names one key of r.
func (r *Rule) Setting(key string) Setting {
	return Setting{Key: join(rulesKey, key), Server: r.Server, Name: r.Pattern}
}

// Lacking names the list of a server's own that lacks g, if g belongs in one.
func (g Grant) Lacking() Setting {
	if list, ok := g.list(); ok && list.perServer {
		return Setting{Key: join("servers", list.key), Server: g.Server}
	}
	return Setting{}
}

// InProjects reports whether a project's own file can have s.
func (s Setting) InProjects() bool {
	return strings.HasPrefix(s.Key, rulesKey) || strings.HasPrefix(s.Key, "servers") || s.Key == "security.path.denied_patterns"
}

// Passage is whole lines of a config.
type Passage struct {
	Line int // of the first, from 1
	Text string
}

// Find returns where the config at path, whose text is data, has s. A rule is given whole.
func (s Setting) Find(path string, data []byte) (found []Passage) {
	data = Text(data)
	c, err := Parse(path, data)
	if err != nil {
		return nil
	}
	places := outline(data).places
	for _, key := range s.keysIn(c) {
		place, ok := places[key]
		if !ok {
			continue
		}
		start := bytes.LastIndexByte(data[:place.start], '\n') + 1
		rest, _, _ := bytes.Cut(data[place.end:], []byte("\n"))
		text := strings.ReplaceAll(string(data[start:place.end+len(rest)]), "\r", "")
		found = append(found, Passage{lineAt(data, start), text})
	}
	return found
}

// keysIn returns the keys that s stands for in c, with their positions.
func (s Setting) keysIn(c *Config) (found []string) {
	table, rest, _ := strings.Cut(s.Key, ".")
	switch key, isRule := strings.CutPrefix(s.Key, rulesKey+"."); {
	case isRule:
		for i, rule := range c.Security.Tools {
			if rule.Server == s.Server && rule.Pattern == s.Name && rule.restricts(key) {
				found = append(found, index(rulesKey, i))
			}
		}
		return found
	case table == "servers":
		at := slices.IndexFunc(c.Servers, func(server Server) bool { return server.Name == s.Server })
		return []string{join(index(table, at), cmp.Or(rest, "name"))}
	case table == "clients":
		at := slices.IndexFunc(c.Clients, func(client Client) bool { return client.Name == s.Name })
		return []string{join(index(table, at), rest)}
	}
	return []string{s.Key}
}

// restricts tells r from a rule of the same pattern that makes an exception to it.
func (r Rule) restricts(key string) bool {
	switch key {
	case "action":
		return r.Action != "allow"
	case "rate_limit":
		return r.RateLimit > 0
	}
	return r.RequireConfirmation != nil && *r.RequireConfirmation
}

// Default writes the value that s has where no file sets it. It is empty for a key of an entry.
func (s Setting) Default() string {
	value := reflect.ValueOf(Default()).Elem()
	for name := range strings.SplitSeq(s.Key, ".") {
		if value.Kind() != reflect.Struct {
			return ""
		}
		table := value
		value = reflect.Value{}
		for key, field := range keys(table.Type()) {
			if key == name {
				value = table.FieldByIndex(field.Index)
			}
		}
	}
	if !value.IsValid() {
		return ""
	}
	return literal(value)
}
