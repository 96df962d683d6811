package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"spine/configs"
)

// format reads and edits the tables of servers in one kind of client file. Each
// method reads the text once, since Claude Code's file has megabytes, and a table
// for each project.
type format interface {
	decode(text []byte) (map[string]any, error)
	// index returns what gives a table's names and sources, in the file's order.
	index(text []byte) func(table []string) []entry
	// source writes a new entry in the style of text.
	source(text []byte, table []string, name string, fields any) string
	// apply leaves every byte outside the entries alone.
	apply(text []byte, edits []tableEdit) []byte
}

// tableEdit takes some entries out of a table, and then appends others.
type tableEdit struct {
	keys   []string
	remove []string
	add    []entry
}

// entry is one server as a client's file has it.
type entry struct {
	name   string
	source string // what puts it back
	fields any
}

// file is one table of servers in a client's file, as it was read. A missing one is empty.
type file struct {
	Client            // whose Path is this file's
	keys     []string // of the table
	data     []byte
	document map[string]any
	entries  []entry
	index    func(table []string) []entry
}

func (c Client) read(path string, table []string) (*file, error) {
	data, err := readOptional(path)
	if err != nil {
		return nil, err
	}
	return c.parse(path, data, table)
}

func readOptional(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// parse reads one table of a file; with nil, the client's usual one.
func (c Client) parse(path string, data []byte, table []string) (*file, error) {
	c.Path = path
	document, err := decodeDocument(c.format, path, data)
	if err != nil {
		return nil, err
	}
	for key := range document {
		if key != c.table && strings.EqualFold(key, c.table) {
			return nil, fmt.Errorf("%s: %s does not read the key %q; spell it %q", path, c.Title, key, c.table)
		}
	}
	whole := &file{Client: c, data: data, document: document, index: c.format.index(configs.Text(data))}
	return whole.tableAt(table)
}

// tableAt returns another table of the same file; with nil, the client's usual one.
func (f file) tableAt(keys []string) (*file, error) {
	if keys == nil {
		keys = []string{f.table}
		if nested := objectAt(f.document, f.table, f.subtable); f.subtable != "" && nested != nil && nested["type"] == nil {
			keys = append(keys, f.subtable)
		}
	}
	servers, name := objectAt(f.document, keys...), strings.Join(keys, ".")
	if servers == nil && valueAt(f.document, keys...) != nil {
		return nil, fmt.Errorf("%s: %s must map names to servers", f.Path, name)
	}
	f.keys, f.entries = keys, f.index(keys)
	if len(f.entries) != len(servers) {
		return nil, fmt.Errorf("%s: give each server in %s one entry of its own", f.Path, name)
	}
	for i := range f.entries {
		f.entries[i].fields = servers[f.entries[i].name]
	}
	return &f, nil
}

func (f *file) entry(name string) (entry, bool) {
	if i := slices.IndexFunc(f.entries, func(e entry) bool { return e.name == name }); i >= 0 {
		return f.entries[i], true
	}
	return entry{}, false
}

// edited returns the file with these edits. It reads the result back, and fails
// unless all the rest means what it did.
func (f *file) edited(edits ...tableEdit) ([]byte, error) {
	text, restore := unixLines(configs.Text(f.data))
	for _, edit := range edits {
		for i, e := range edit.add {
			edit.add[i].source = strings.ReplaceAll(e.source, "\r\n", "\n")
		}
	}
	text = restore(f.format.apply(text, edits))
	unsafe := fmt.Errorf("%s cannot be edited without changing more than its servers", f.Path)
	after, err := f.parse(f.Path, text, f.keys)
	if err != nil {
		return nil, unsafe
	}
	was, now := any(f.document), any(after.document)
	for _, edit := range edits {
		table, err := after.tableAt(edit.keys)
		if err != nil || len(table.entries) != len(objectAt(was, edit.keys...))-len(edit.remove)+len(edit.add) {
			return nil, unsafe
		}
		was, now = edit.untouched(was), edit.untouched(now)
	}
	if !reflect.DeepEqual(was, now) {
		return nil, unsafe
	}
	return text, nil
}

// untouched returns a document without the entries that the edit names.
func (edit tableEdit) untouched(document any) any {
	servers := map[string]any{}
	for name, fields := range objectAt(document, edit.keys...) {
		added := slices.ContainsFunc(edit.add, func(e entry) bool { return e.name == name })
		if !added && !slices.Contains(edit.remove, name) {
			servers[name] = fields
		}
	}
	return withValue(document, edit.keys, servers)
}

// unixLines returns text with bare line feeds, and what gives an edit of it the old line ends.
func unixLines(text []byte) (_ []byte, restore func([]byte) []byte) {
	crlf, lf := []byte("\r\n"), []byte("\n")
	if !bytes.Contains(text, crlf) {
		return text, func(edited []byte) []byte { return edited }
	}
	return bytes.ReplaceAll(text, crlf, lf), func(edited []byte) []byte { return bytes.ReplaceAll(edited, lf, crlf) }
}

// cut removes a range of text, and its line if nothing else is on it.
func cut(text []byte, start, end int) []byte {
	before, after := bytes.TrimRight(text[:start], " \t"), bytes.TrimLeft(text[end:], " \t")
	if (len(before) == 0 || before[len(before)-1] == '\n') && bytes.HasPrefix(after, []byte("\n")) {
		return slices.Concat(before, after[1:])
	}
	return slices.Concat(text[:start], after)
}
