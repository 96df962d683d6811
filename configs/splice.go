package configs

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// text is a config that is being edited.
type text struct {
	data   []byte
	places places
}

// splice puts text in the place of a span.
type splice struct {
	span
	text string
}

func at(offset int, text string) splice { return splice{span{offset, offset}, text} }

func newText(data []byte) text {
	data = Text(data)
	return text{data, outline(data).places}
}

// edit tries each way in turn, because TOML can spell a table in several. It
// returns the first result that means what change makes of key, and nothing else.
func (t text) edit(key string, change func(node any) any, ways ...splice) ([]byte, error) {
	want, err := DecodeTOML(FileName, t.data)
	if err != nil {
		return nil, err
	}
	update(want, strings.Split(key, "."), change)
	for _, way := range ways {
		if bytes.Contains(t.data, []byte("\r\n")) {
			way.text = strings.ReplaceAll(way.text, "\n", "\r\n")
		}
		edited := slices.Concat(t.data[:way.start], []byte(way.text), t.data[way.end:])
		got, err := DecodeTOML(FileName, edited)
		if err == nil && reflect.DeepEqual(pruned(got), pruned(want)) {
			return edited, nil
		}
	}
	return nil, fmt.Errorf("cannot edit %s as the config writes it: give it a table of its own", plain(key))
}

// pruned leaves out security.tools and servers where they are empty, since an
// array of tables goes with its last entry.
func pruned(document map[string]any) map[string]any {
	isEmpty := func(node any) bool { return fmt.Sprint(node) == "[]" || fmt.Sprint(node) == "map[]" }
	if security, ok := document["security"].(map[string]any); ok && isEmpty(security["tools"]) {
		delete(security, "tools")
	}
	maps.DeleteFunc(document, func(_ string, node any) bool { return isEmpty(node) })
	return document
}

// update replaces the node at path, making the tables that lead to it.
func update(node any, path []string, change func(node any) any) any {
	if len(path) == 0 {
		return change(node)
	}
	if entries, ok := node.([]any); ok {
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(entries) {
			entries[i] = update(entries[i], path[1:], change)
		}
		return entries
	}
	table, ok := node.(map[string]any)
	if !ok {
		table = map[string]any{}
	}
	table[path[0]] = update(table[path[0]], path[1:], change)
	return table
}

func parsed(written string) any {
	document, _ := DecodeTOML(FileName, []byte("value = "+written)) // if it fails, no edit matches
	return document["value"]
}

func (t text) endOfLine(offset int) int {
	if length := bytes.IndexAny(t.data[offset:], "\r\n"); length >= 0 {
		return offset + length
	}
	return len(t.data)
}

// extent returns the place of a table together with its subtables.
func (t text) extent(key string) span {
	whole := t.places[key]
	for inner, place := range t.places {
		if strings.HasPrefix(inner, key+".") {
			whole.end = max(whole.end, place.end)
		}
	}
	return whole
}

// startOfBlock returns where the line at offset begins, or the comment above it.
func (t text) startOfBlock(offset int) int {
	start := bytes.LastIndexByte(t.data[:offset], '\n') + 1
	for start > 0 {
		above := bytes.LastIndexByte(t.data[:start-1], '\n') + 1
		if !bytes.HasPrefix(bytes.TrimSpace(t.data[above:start]), []byte("#")) {
			break
		}
		start = above
	}
	return start
}

// appended adds a block at the end, after one empty line.
func (t text) appended(block string) splice {
	end := len(bytes.TrimRight(t.data, "\r\n"))
	if end > 0 {
		block = "\n\n" + block
	}
	return splice{span{end, len(t.data)}, block + "\n"}
}
