package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"spine/configs"
)

// format reads and edits the table of servers in one kind of client file. An
// edit leaves every byte outside its entry alone.
type format interface {
	table() string
	decode(text []byte) (map[string]any, error)
	// entries returns the names and sources, in the file's order.
	entries(text []byte) []entry
	// source writes a new entry in the style of text.
	source(text []byte, name string, fields any) string
	add(text []byte, source string) []byte
	remove(text []byte, names []string) []byte
}

// entry is one server as a client's file has it.
type entry struct {
	name   string
	source string // what format.add takes to put it back
	fields any
}

// file is a client's file as it was read. A missing one is empty.
type file struct {
	Client
	data     []byte
	document map[string]any
	entries  []entry
}

func (c Client) read() (*file, error) {
	data, err := readOptional(c.Path)
	if err != nil {
		return nil, err
	}
	return c.parse(data)
}

func readOptional(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (c Client) parse(data []byte) (*file, error) {
	text, table := configs.Text(data), c.format.table()
	document, err := c.format.decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	servers, ok := document[table].(map[string]any)
	if !ok && document[table] != nil {
		return nil, fmt.Errorf("%s: %s must map names to servers", c.Path, table)
	}
	for key := range document {
		if key != table && strings.EqualFold(key, table) {
			return nil, fmt.Errorf("%s: %s does not read the key %q; spell it %q", c.Path, c.Title, key, table)
		}
	}
	f := &file{c, data, document, c.format.entries(text)}
	if len(f.entries) != len(servers) {
		return nil, fmt.Errorf("%s: give each server in %s one entry of its own", c.Path, table)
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
	text := configs.Text(f.data)
	crlf, touched := bytes.Contains(text, []byte("\r\n")), slices.Clone(remove)
	if crlf {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	text = f.format.remove(text, remove)
	for _, e := range add {
		text, touched = f.format.add(text, strings.ReplaceAll(e.source, "\r\n", "\n")), append(touched, e.name)
	}
	if crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	after, err := f.parse(text)
	if err != nil || len(after.entries) != len(f.entries)-len(remove)+len(add) ||
		!reflect.DeepEqual(f.without(touched), after.without(touched)) {
		return nil, fmt.Errorf("%s cannot be edited without changing more than its servers", f.Path)
	}
	return text, nil
}

// without returns what the file means apart from some entries.
func (f *file) without(names []string) map[string]any {
	rest, servers := map[string]any{}, map[string]any{}
	maps.Copy(rest, f.document)
	for _, e := range f.entries {
		if !slices.Contains(names, e.name) {
			servers[e.name] = e.fields
		}
	}
	rest[f.format.table()] = servers
	return rest
}

// cut removes a range of text, and its line if nothing else is on it.
func cut(text []byte, start, end int) []byte {
	before, after := bytes.TrimRight(text[:start], " \t"), bytes.TrimLeft(text[end:], " \t")
	if (len(before) == 0 || before[len(before)-1] == '\n') && bytes.HasPrefix(after, []byte("\n")) {
		return slices.Concat(before, after[1:])
	}
	return slices.Concat(text[:start], after)
}
