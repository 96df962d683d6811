package configs

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// SetRule returns data with rule in force for the one tool that its Pattern (see
// Literal) and Server name. What rule leaves unset is taken from the rule that
// matched the tool before, and "allow" does not end an "audit". Like the other
// edits, it keeps every comment and the layout.
func SetRule(data []byte, rule Rule) ([]byte, error) {
	c, err := parseForEdit(data)
	if err != nil {
		return nil, err
	}
	tool := Unescape(rule.Pattern)
	names := []string{tool, rule.Server + "__" + tool}
	for _, name := range names {
		if alias, ok := c.ToolAliases.Aliases[name]; ok && c.ToolAliases.Enabled {
			names = append(names, alias)
		}
	}
	old := cmp.Or(c.RuleFor(rule.Server, names...), &Rule{Action: "allow"})
	if rule.Action == "" || rule.Action == "allow" && old.Action == "audit" {
		rule.Action = old.Action
	}
	rule.RateLimit, rule.Effect = cmp.Or(rule.RateLimit, old.RateLimit), cmp.Or(rule.Effect, old.Effect)
	rule.Returns, rule.SendsTo = old.Returns, old.SendsTo
	rule.RequireConfirmation = cmp.Or(rule.RequireConfirmation, old.RequireConfirmation)
	if rule.Server != "" {
		rule.Server = Literal(rule.Server)
	}
	if rule.Paths != nil {
		rule.RateLimit, rule.Effect, rule.Returns, rule.SendsTo = 0, "", nil, nil // old still sets those
	}
	at := slices.IndexFunc(c.Security.Tools, func(r Rule) bool { return reflect.DeepEqual(r, *old) })
	overtaken := rule.Action == "deny" && slices.ContainsFunc(c.Security.Tools[:max(at, 0)], func(r Rule) bool { return r.Paths != nil })
	if old.Pattern != rule.Pattern || old.Server != rule.Server || rule.Paths != nil || overtaken {
		return insert(data, "security.tools", c.placeFor(rule, old), rule)
	}
	return setEntry(data, index("security.tools", at), *old, rule)
}

// placeFor returns where a new rule goes that takes over from old. Only a denial
// overtakes the rules for certain clients, projects or paths.
func (c *Config) placeFor(rule Rule, old *Rule) (place int) {
	for i := range c.Security.Tools {
		if rule.Action == "deny" || &c.Security.Tools[i] == old {
			break
		}
		if c.Security.Tools[i].scoped() || c.Security.Tools[i].Paths != nil {
			place = i + 1
		}
	}
	return place
}

// PrependRule returns data with rule as its first.
func PrependRule(data []byte, rule Rule) ([]byte, error) {
	return insert(data, "security.tools", 0, rule)
}

// SetServer returns data with the keys in which now differs from was set in the
// [[servers]] entry at position i.
func SetServer(data []byte, i int, was, now Server) ([]byte, error) {
	return setEntry(data, index("servers", i), was, now)
}

func setEntry(data []byte, entry string, was, now any) (_ []byte, err error) {
	for name, value := range settings(reflect.ValueOf(now), reflect.ValueOf(was)) {
		data, err = SetKey(data, join(entry, name), value.Interface())
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// HasKey reports whether data sets key itself, and does not leave it to its default.
func HasKey(data []byte, key string) bool {
	_, ok := newText(data).places[key]
	return ok
}

// AddServer returns data with server as its last [[servers]] entry.
func AddServer(data []byte, server Server) ([]byte, error) {
	c, err := parseForEdit(data)
	if err != nil {
		return nil, err
	}
	return insert(data, "servers", len(c.Servers), server)
}

// SetKey returns data with key, such as routing.max_tools or servers.0.lazy, set
// to value.
func SetKey(data []byte, key string, value any) ([]byte, error) {
	t := newText(data)
	dot := strings.LastIndexByte(key, '.')
	table, name, written := key[:dot], key[dot+1:], Format(value)
	pair := name + " = " + written
	var ways []splice
	if place, ok := t.places[key]; ok {
		if equals := bytes.IndexByte(t.data[place.start:place.end], '='); equals >= 0 {
			ways = append(ways, splice{span{place.start + equals, place.end}, "= " + written})
		}
	} else if place, ok := t.places[table]; ok {
		below := t.endOfLine(place.end)
		inside := len(bytes.TrimRight(t.data[:place.end-1], " ,\r\n")) // of an inline table
		ways = append(ways, at(below, "\n"+pair), at(inside, ", "+pair), at(inside, pair),
			at(below, "\n"+table[strings.LastIndexByte(table, '.')+1:]+"."+pair))
		if subtable := bytes.Index(t.data[place.start:below], []byte("\n[")); subtable >= 0 {
			ways = append(ways, at(len(bytes.TrimRight(t.data[:place.start+subtable], "\r\n")), "\n"+pair))
		}
	}
	return t.edit(key, func(any) any { return parsed(written) }, append(ways, t.appended("["+table+"]\n"+pair))...)
}

// insert adds entry to an array of tables, at position i.
func insert(data []byte, array string, i int, entry any) ([]byte, error) {
	t, inline := newText(data), Format(entry)
	block := "[[" + array + "]]\n" + FormatTable(entry)
	var ways []splice
	if next, ok := t.places[index(array, i)]; ok {
		ways = append(ways, at(t.startOfBlock(next.start), block+"\n\n"), at(next.start, inline+", "))
	} else if last, ok := t.places[index(array, i-1)]; ok {
		ways = append(ways, at(t.endOfLine(last.end), "\n\n"+block))
	}
	if whole, ok := t.places[array]; ok {
		ways = append(ways, at(whole.end-1, inline), at(whole.end-1, ", "+inline))
	}
	return t.edit(array, func(node any) any {
		entries, _ := node.([]any)
		return slices.Insert(entries, i, parsed(inline))
	}, append(ways, t.appended(block))...)
}

// removeEntry takes the entry at position i out of an array of tables.
func removeEntry(data []byte, array string, i int) ([]byte, error) {
	t := newText(data)
	entry := t.extent(index(array, i))
	after := len(t.data) - len(bytes.TrimLeft(t.data[entry.end:], " \t,}")) // of an inline table
	below := len(t.data) - len(bytes.TrimLeft(t.data[t.endOfLine(entry.end):], "\r\n"))
	line := bytes.LastIndexByte(t.data[:entry.start], '\n') + 1
	ways := []splice{{span: span{line, below}}, {span: span{entry.start, after}}}
	return t.edit(array, func(node any) any {
		entries, _ := node.([]any)
		return slices.Delete(entries, i, i+1)
	}, ways...)
}
