package setup

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"spine/configs"
)

// tomlFormat is Codex's file.
type tomlFormat struct{}

func (tomlFormat) decode(text []byte) (map[string]any, error) {
	document, err := configs.DecodeTOML("", text)
	if syntax, ok := errors.AsType[*configs.Error](err); ok {
		return nil, fmt.Errorf("invalid TOML at line %d: %s", syntax.Line, syntax.Message)
	}
	return document, err
}

// statement is a header or a key that belongs to one server.
type statement struct {
	server     string
	start, end int
}

func statements(text []byte, keys []string) (all []statement) {
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		node, path := parser.Expression(), []string(nil)
		start, end := int(node.Raw.Offset), int(node.Raw.Offset+node.Raw.Length)
		var last unstable.Range
		for parts := node.Key(); parts.Next(); {
			path, last = append(path, string(parts.Node().Data)), parts.Node().Raw
		}
		if node.Kind == unstable.KeyValue {
			path = slices.Concat(table, path)
		} else {
			table, start, end = path, bytes.LastIndexByte(text[:last.Offset], '\n')+1, int(last.Offset+last.Length)
			end = len(text) - len(bytes.TrimLeft(text[end:], "] \t"))
		}
		if len(path) > len(keys) && slices.Equal(path[:len(keys)], keys) {
			all = append(all, statement{path[len(keys)], start, end})
		}
	}
	return all
}

func (t tomlFormat) index(text []byte) func([]string) []entry {
	document, _ := t.decode(text)
	return func(keys []string) (entries []entry) {
		servers := maps.Clone(objectAt(document, keys...))
		for _, s := range statements(text, keys) {
			if fields, ok := servers[s.server]; ok {
				entries = append(entries, entry{name: s.server, source: t.source(text, keys, s.server, fields)})
				delete(servers, s.server)
			}
		}
		return entries
	}
}

func (tomlFormat) source(_ []byte, keys []string, name string, fields any) string {
	return fmt.Sprintf("[%s.%s]\n%s\n", strings.Join(keys, "."), configs.FormatKey(name), configs.FormatTable(fields))
}

func (tomlFormat) apply(text []byte, edits []tableEdit) []byte {
	for _, edit := range edits {
		text = removeTables(text, edit.keys, edit.remove)
		for _, e := range edit.add {
			text = appendTable(text, e.source)
		}
	}
	return text
}

func appendTable(text []byte, source string) []byte {
	text = bytes.TrimRight(text, "\n")
	if len(text) > 0 {
		source = "\n\n" + source
	}
	return slices.Concat(text, []byte(source))
}

func removeTables(text []byte, keys, names []string) []byte {
	for _, s := range slices.Backward(statements(text, keys)) {
		if !slices.Contains(names, s.server) {
			continue
		}
		text = cut(text, s.start, s.end)
		if s.start >= 2 && bytes.HasPrefix(text[min(s.start-2, len(text)):], []byte("\n\n\n")) {
			text = slices.Delete(text, s.start-1, s.start) // the gap that set the table apart
		}
	}
	return text
}
