package configs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxErrors = 20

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
// paths resolve. It reads no file but the user's profiles.
func Parse(path string, data []byte) (*Config, error) { return parseConfig(path, data, true) }

// parseForEdit reads a config whose place is not known, and so has no profiles beside it.
func parseForEdit(data []byte) (*Config, error) { return parseConfig(FileName, data, false) }

func parseConfig(path string, data []byte, withProfiles bool) (*Config, error) {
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
	if len(d.problems) == 0 && withProfiles {
		err = d.loadProfiles(c)
	}
	if len(d.problems) > 0 {
		err = errors.Join(d.errors(path, data), err)
	}
	if err != nil {
		return nil, err
	}
	c.scoped, c.projectPaths = c.hasScopes(), d.projectPaths
	return c, nil
}

// Text returns a file's content as UTF-8, whichever byte order mark it has.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

func (d *decoder) errors(path string, data []byte) error {
	places := outline(data).places
	slices.SortFunc(d.problems, func(a, b problem) int {
		return cmp.Or(places.find(a.key).start-places.find(b.key).start, cmp.Compare(a.message, b.message))
	})
	var all []error
	for _, p := range d.problems[:min(len(d.problems), maxErrors)] {
		all = append(all, &Error{path, lineAt(data, places.find(p.key).start), p.message})
	}
	return errors.Join(all...)
}
