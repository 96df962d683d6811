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

// format reads and edits the table of servers in one kind of client file. An
// edit leaves every byte outside its entry alone.
type format interface {
	decode(text []byte) (map[string]any, error)
	// entries returns the names and sources, in the file's order.
	entries(text []byte, table []string) []entry
	// source writes a new entry in the style of text.
	source(text []byte, table []string, name string, fields any) string
	add(text []byte, table []string, source string) []byte
	remove(text []byte, table, names []string) []byte
}

// entry is one server as a client's file has it.
type entry struct {
	name   string
	source string // what format.add takes to put it back
	fields any
}

// file is one table of servers in a client's file, as it was read. A missing one is empty.
type file struct {
	Client            // whose Path is this file's
	keys     []string // of the table
	data     []byte
	document map[string]any
	entries  []entry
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
	if table == nil {
		table = []string{c.table}
		if nested := objectAt(document, c.table, c.subtable); c.subtable != "" && nested != nil && nested["type"] == nil {
			table = append(table, c.subtable)
		}
	}
	servers, name := objectAt(document, table...), strings.Join(table, ".")
	if servers == nil && valueAt(document, table...) != nil {
		return nil, fmt.Errorf("%s: %s must map names to servers", path, name)
	}
	for key := range document {
		if key != c.table && strings.EqualFold(key, c.table) {
			return nil, fmt.Errorf("%s: %s does not read the key %q; spell it %q", path, c.Title, key, c.table)
		}
	}
	f := &file{c, table, data, document, c.format.entries(configs.Text(data), table)}
	if len(f.entries) != len(servers) {
		return nil, fmt.Errorf("%s: give each server in %s one entry of its own", path, name)
	}
	for i := range f.entries {
		f.entries[i].fields = servers[f.entries[i].name]
	}
	return f, nil
}

func (f *file) entry(name string) (entry, bool) {
	if i := slices.IndexFunc(f.entries, func(e entry) bool { return e.name == name }); i >= 0 {
		return f.entries[i], true
	}
	return entry{}, false
}

// edited returns the file without some entries, and with others. It reads the
// result back, and fails unless all the rest means what it did.
func (f *file) edited(remove []string, add []entry) ([]byte, error) {
	text, restore := unixLines(configs.Text(f.data))
	text = f.format.remove(text, f.keys, remove)
	touched := slices.Clone(remove)
	for _, e := range add {
		text = f.format.add(text, f.keys, strings.ReplaceAll(e.source, "\r\n", "\n"))
		touched = append(touched, e.name)
	}
	text = restore(text)
	after, err := f.parse(f.Path, text, f.keys)
	if err != nil || len(after.entries) != len(f.entries)-len(remove)+len(add) ||
		!reflect.DeepEqual(f.without(touched), after.without(touched)) {
		return nil, fmt.Errorf("%s cannot be edited without changing more than its servers", f.Path)
	}
	return text, nil
}

// unixLines returns text with bare line feeds, and what gives an edit of it the old line ends.
func unixLines(text []byte) (_ []byte, restore func([]byte) []byte) {
	crlf, lf := []byte("\r\n"), []byte("\n")
	if !bytes.Contains(text, crlf) {
		return text, func(edited []byte) []byte { return edited }
	}
	return bytes.ReplaceAll(text, crlf, lf), func(edited []byte) []byte { return bytes.ReplaceAll(edited, lf, crlf) }
}

// without returns what the file means apart from some entries.
func (f *file) without(names []string) any {
	servers := map[string]any{}
	for _, e := range f.entries {
		if !slices.Contains(names, e.name) {
			servers[e.name] = e.fields
		}
	}
	return withValue(f.document, f.keys, servers)
}

// cut removes a range of text, and its line if nothing else is on it.
func cut(text []byte, start, end int) []byte {
	before, after := bytes.TrimRight(text[:start], " \t"), bytes.TrimLeft(text[end:], " \t")
	if (len(before) == 0 || before[len(before)-1] == '\n') && bytes.HasPrefix(after, []byte("\n")) {
		return slices.Concat(before, after[1:])
	}
	return slices.Concat(text[:start], after)
}
