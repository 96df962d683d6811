package configs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxErrors = 20

	backslashHint = `write a Windows path in single quotes, as in 'C:\Users\me'`
)

// Error is one mistake in a config. Load and Parse join all that they find,
// in the file's order, so errors.As yields the first.
type Error struct {
	Path    string
	Line    int // from 1
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message) }

// Load reads and checks the config at path.
func Load(path string) (*Config, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	return data, nil
}

// Parse checks data as the content of the file at path, against which relative
// paths resolve. It reads no file.
func Parse(path string, data []byte) (*Config, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, &Error{path, 1, fmt.Sprintf("a config may hold at most %d MiB", maxFileSize>>20)}
	}
	data = Text(data)
	document, err := DecodeTOML(path, data)
	if err != nil {
		return nil, err
	}
	c, d := Default(), &decoder{dir: filepath.Dir(path)}
	c.Path, c.Plugins.Directory = path, filepath.Join(d.dir, "plugins")
	d.table("", document, reflect.ValueOf(c).Elem())
	if len(d.problems) == 0 { // or a misspelt key would also be reported as missing
		d.complete(c)
	}
	if len(d.problems) > 0 {
		return nil, d.errors(path, data)
	}
	return c, nil
}

// Text returns a file's content as UTF-8, whichever byte order mark it has.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

// DecodeTOML reads any TOML text. Its *Error hints at the usual causes.
func DecodeTOML(path string, data []byte) (map[string]any, error) {
	if err := checkLimits(path, data); err != nil {
		return nil, err
	}
	document := map[string]any{}
	err := toml.Unmarshal(data, &document)
	if err == nil {
		return document, nil
	}
	e := &Error{path, 1, strings.TrimPrefix(err.Error(), "toml: ")}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		e.Line, _ = syntax.Position()
	}
	lines := bytes.Split(data, []byte("\n"))
	switch line := lines[min(e.Line, len(lines))-1]; {
	case bytes.Contains(line, []byte(`:\`)):
		e.Message += "; " + backslashHint
	case bytes.ContainsAny(line, "\u00a0\u3000\u200b"):
		e.Message += "; the line holds a no-break, wide or invisible space, which TOML takes for text"
	case bytes.ContainsAny(line, "“”‘’"):
		e.Message += "; TOML needs straight quotes, not curly ones"
	}
	return nil, e
}

func (d *decoder) errors(path string, data []byte) error {
	places := outline(data)
	slices.SortFunc(d.problems, func(a, b problem) int {
		return cmp.Or(places.find(a.key).start-places.find(b.key).start, cmp.Compare(a.message, b.message))
	})
	var all []error
	for _, p := range d.problems[:min(len(d.problems), maxErrors)] {
		all = append(all, &Error{path, 1 + bytes.Count(data[:places.find(p.key).start], []byte("\n")), p.message})
	}
	return errors.Join(all...)
}
