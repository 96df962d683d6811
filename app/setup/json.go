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

// jsonFormat is JSON, with comments and trailing commas allowed.
type jsonFormat struct{}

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

// locate returns the root, and the value under keys if it is there. Of duplicate
// keys the last counts, as it does for the clients.
func locate(text []byte, keys []string) (root, value *hujson.Value) {
	parsed, _ := hujson.Parse(slices.Concat(text, []byte("\n"))) // a last comment needs its line's end
	value = &parsed
	for _, key := range keys {
		siblings := members(value)
		value = nil
		for i := range siblings {
			if nameOf(siblings[i]) == key {
				value = &siblings[i].Value
			}
		}
	}
	return &parsed, value
}

// ensure returns text with a value under keys: empty, unless there is one.
func ensure(text []byte, keys []string, empty string) []byte {
	text = orEmptyObject(text)
	if len(keys) == 0 {
		return text
	}
	above := keys[:len(keys)-1]
	text = ensure(text, above, "{}")
	root, parent := locate(text, above)
	_, value := locate(text, keys)
	switch indent := indentOf(root); {
	case parent == nil || parent.Value.Kind() != '{':
	case value == nil:
		member := string(hujson.String(keys[len(above)])) + ": " + empty
		return appendMember(text, *parent, member, strings.Repeat(indent, len(above)), indent)
	case value.Value.Kind() == 'n':
		return slices.Concat(text[:value.StartOffset], []byte(empty), text[value.EndOffset:])
	}
	return text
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

func (jsonFormat) entries(text []byte, keys []string) (entries []entry) {
	_, table := locate(text, keys)
	for _, member := range members(table) {
		entries = append(entries, entry{name: nameOf(member), source: string(text[member.Name.StartOffset:member.Value.EndOffset])})
	}
	return entries
}

// indentOf returns one level of the file's indentation.
func indentOf(root *hujson.Value) string {
	for _, member := range members(root) {
		space := member.Name.BeforeExtra
		if line := bytes.LastIndexByte(space, '\n'); line >= 0 && len(bytes.TrimSpace(space[line:])) == 0 {
			return string(space[line+1:])
		}
	}
	return "  "
}

func (jsonFormat) source(text []byte, keys []string, name string, fields any) string {
	root, _ := locate(text, nil)
	indent := indentOf(root)
	var value bytes.Buffer
	_ = json.Indent(&value, encodeJSON(fields), strings.Repeat(indent, len(keys)+1), indent)
	return string(hujson.String(name)) + ": " + value.String()
}

// encodeJSON is for values that were decoded, or are strings and numbers. It leaves <, > and & as they are.
func encodeJSON(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

func (jsonFormat) add(text []byte, keys []string, source string) []byte {
	text = ensure(text, keys, "{}")
	root, table := locate(text, keys)
	if table == nil {
		return text // which edited refuses
	}
	indent := indentOf(root)
	return appendMember(text, *table, source, strings.Repeat(indent, len(keys)), indent)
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
func (jsonFormat) remove(text []byte, keys, names []string) []byte {
	_, table := locate(text, keys)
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
