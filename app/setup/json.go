package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON, with comments and trailing commas allowed. Its value is
// the key that holds the servers.
type jsonFormat string

func (j jsonFormat) table() string { return string(j) }

func (jsonFormat) decode(text []byte) (map[string]any, error) {
	standard, err := hujson.Standardize(slices.Concat(orEmptyObject(text), []byte("\n")))
	if err != nil {
		return nil, fmt.Errorf("invalid JSON at %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var document map[string]any
	decoder := json.NewDecoder(bytes.NewReader(standard))
	decoder.UseNumber()
	if decoder.Decode(&document) != nil || document == nil {
		return nil, errors.New("the file must hold one JSON object")
	}
	return document, nil
}

func orEmptyObject(text []byte) []byte {
	if len(bytes.TrimSpace(text)) == 0 {
		return []byte("{}\n")
	}
	return text
}

// locate returns the root, and the value of the table if it is there. Of
// duplicate keys the last counts, as it does for the clients.
func (j jsonFormat) locate(text []byte) (root hujson.Value, table *hujson.Value) {
	root, _ = hujson.Parse(slices.Concat(text, []byte("\n"))) // a last comment needs its line's end
	for _, member := range members(&root) {
		if nameOf(member) == j.table() {
			table = &member.Value
		}
	}
	return root, table
}

func members(value *hujson.Value) []hujson.ObjectMember {
	if value != nil {
		if object, ok := value.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

func (j jsonFormat) entries(text []byte) (entries []entry) {
	_, table := j.locate(text)
	for _, member := range members(table) {
		entries = append(entries, entry{name: nameOf(member), source: string(text[member.Name.StartOffset:member.Value.EndOffset])})
	}
	return entries
}

// indentOf returns one level of the file's indentation.
func indentOf(root hujson.Value) string {
	for _, member := range members(&root) {
		space := member.Name.BeforeExtra
		if line := bytes.LastIndexByte(space, '\n'); line >= 0 && len(bytes.TrimSpace(space[line:])) == 0 {
			return string(space[line+1:])
		}
	}
	return "  "
}

func (j jsonFormat) source(text []byte, name string, fields any) string {
	var out strings.Builder
	root, _ := j.locate(text)
	encoder, indent := json.NewEncoder(&out), indentOf(root)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent+indent, indent)
	_ = encoder.Encode(fields) // strings alone
	return fmt.Sprintf("%s: %s", []byte(hujson.String(name)), strings.TrimSpace(out.String()))
}

func (j jsonFormat) add(text []byte, source string) []byte {
	text = orEmptyObject(text)
	root, table := j.locate(text)
	indent := indentOf(root)
	switch {
	case table == nil:
		return j.add(appendMember(text, root, fmt.Sprintf("%q: {}", j), "", indent), source)
	case table.Value.Kind() != '{':
		return j.add(slices.Concat(text[:table.StartOffset], []byte("{}"), text[table.EndOffset:]), source)
	}
	return appendMember(text, *table, source, indent, indent)
}

// appendMember adds a member on a line of its own, after all that an object holds.
func appendMember(text []byte, object hujson.Value, member, margin, indent string) []byte {
	brace := object.EndOffset - 1
	head := bytes.TrimRight(text[:brace], " \t\n")
	if others := members(&object); len(others) > 0 {
		if last := others[len(others)-1].Value; commaAfter(text, last) < 0 {
			head = slices.Concat(head[:last.EndOffset], []byte(","), head[last.EndOffset:])
		} else {
			member += ","
		}
	}
	return slices.Concat(head, []byte("\n"+margin+indent+member+"\n"+margin), text[brace:])
}

// commaAfter returns the offset of the comma that follows value, or -1.
func commaAfter(text []byte, value hujson.Value) int {
	if at := value.EndOffset + len(value.AfterExtra); text[at] == ',' {
		return at
	}
	return -1
}

// remove works from the end, where a cut moves nothing that is still to be cut.
func (j jsonFormat) remove(text []byte, names []string) []byte {
	_, table := j.locate(text)
	all := members(table)
	spare := len(all) > 0 && commaAfter(text, all[len(all)-1].Value) < 0 // the last that stays needs no comma
	for _, member := range slices.Backward(all) {
		goes := slices.Contains(names, nameOf(member))
		if comma := commaAfter(text, member.Value); comma >= 0 && (goes || spare) {
			text = slices.Concat(text[:comma], text[comma+1:])
		}
		spare = spare && goes
		if goes {
			text = cut(text, member.Name.StartOffset, member.Value.EndOffset)
		}
	}
	return text
}
