package setup

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"spine/configs"
)

// tomlFormat is Codex's file. Its value is the table that holds the servers.
type tomlFormat string

func (t tomlFormat) table() string { return string(t) }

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

func (t tomlFormat) statements(text []byte) (all []statement) {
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
		if len(path) > 1 && path[0] == t.table() {
			all = append(all, statement{path[1], start, end})
		}
	}
	return all
}

func (t tomlFormat) entries(text []byte) (entries []entry) {
	document, _ := t.decode(text)
	servers, _ := document[t.table()].(map[string]any)
	for _, s := range t.statements(text) {
		if fields, ok := servers[s.server]; ok {
			entries = append(entries, entry{name: s.server, source: t.source(text, s.server, fields)})
			delete(servers, s.server)
		}
	}
	return entries
}

func (t tomlFormat) source(_ []byte, name string, fields any) string {
	return fmt.Sprintf("[%s.%s]\n%s\n", t, configs.FormatKey(name), configs.FormatTable(fields))
}

func (tomlFormat) add(text []byte, source string) []byte {
	text = bytes.TrimRight(text, "\n")
	if len(text) > 0 {
		source = "\n\n" + source
	}
	return slices.Concat(text, []byte(source))
}

func (t tomlFormat) remove(text []byte, names []string) []byte {
	for _, s := range slices.Backward(t.statements(text)) {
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
