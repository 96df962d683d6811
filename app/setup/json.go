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

// parseJSON keeps comments and layout. Its Value is nil if text is not valid.
func parseJSON(text []byte) *hujson.Value {
	root, err := hujson.Parse(slices.Concat(text, []byte("\n"))) // a last comment needs its line's end
	if err != nil {
		return &hujson.Value{}
	}
	return &root
}

// locate returns the value under keys, or nil. Of duplicate keys the last counts,
// as it does for the clients.
func locate(value *hujson.Value, keys []string) *hujson.Value {
	for _, key := range keys {
		siblings := members(value)
		value = nil
		for i := range siblings {
			if nameOf(siblings[i]) == key {
				value = &siblings[i].Value
			}
		}
	}
	return value
}

// ensure returns text, and its root, with a value under keys: empty, unless there is one.
func ensure(text []byte, root *hujson.Value, keys []string, empty string) ([]byte, *hujson.Value) {
	value := locate(root, keys)
	if len(keys) == 0 || value != nil && value.Value.Kind() != 'n' {
		return text, root
	}
	if value != nil {
		text = slices.Concat(text[:value.StartOffset], []byte(empty), text[value.EndOffset:])
		return text, parseJSON(text)
	}
	above := keys[:len(keys)-1]
	text, root = ensure(text, root, above, "{}")
	parent := locate(root, above)
	if !isKind(parent, '{') {
		return text, root
	}
	member, indent := string(hujson.String(keys[len(above)]))+": "+empty, indentOf(root)
	text = appendMember(text, *parent, member, strings.Repeat(indent, len(above)), indent)
	return text, parseJSON(text)
}

func isKind(value *hujson.Value, kind hujson.Kind) bool {
	return value != nil && value.Value != nil && value.Value.Kind() == kind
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

func (jsonFormat) index(text []byte) func([]string) []entry {
	root := parseJSON(text)
	return func(keys []string) (entries []entry) {
		for _, member := range members(locate(root, keys)) {
			entries = append(entries, entry{name: nameOf(member), source: string(text[member.Name.StartOffset:member.Value.EndOffset])})
		}
		return entries
	}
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
	indent := indentOf(parseJSON(text))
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

// apply edits each table as a text of its own, from the last to the first, so that none moves before its turn.
func (jsonFormat) apply(text []byte, edits []tableEdit) []byte {
	text = orEmptyObject(text)
	root := parseJSON(text)
	for _, edit := range edits {
		if len(edit.add) > 0 {
			text, root = ensure(text, root, edit.keys, "{}")
		}
	}
	edits = slices.DeleteFunc(slices.Clone(edits), func(edit tableEdit) bool { return !isKind(locate(root, edit.keys), '{') })
	slices.SortFunc(edits, func(a, b tableEdit) int { return locate(root, b.keys).StartOffset - locate(root, a.keys).StartOffset })
	indent := indentOf(root)
	for _, edit := range edits {
		place := locate(root, edit.keys)
		table := removeMembers(text[place.StartOffset:place.EndOffset], edit.remove)
		for _, e := range edit.add {
			table = appendMember(table, *parseJSON(table), e.source, strings.Repeat(indent, len(edit.keys)), indent)
		}
		text = slices.Concat(text[:place.StartOffset], table, text[place.EndOffset:])
	}
	return text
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

// removeMembers works on the text of one object, from its end, where a cut moves nothing that is still to be cut.
func removeMembers(text []byte, names []string) []byte {
	all := members(parseJSON(text))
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
