package configs

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// decoder lays a parsed document over a Config. Decoding straight into the
// struct would fold the case of keys, and stop at the first mistake.
type decoder struct {
	dir          string // of the config
	problems     []problem
	projectPaths bool
}

type problem struct{ key, message string }

// fail records a mistake at key, which begins the message.
func (d *decoder) fail(key, format string, args ...any) {
	d.problems = append(d.problems, problem{key, plain(key) + " " + fmt.Sprintf(format, args...)})
}

// lacks records that an entry of an array of tables is incomplete.
func (d *decoder) lacks(entry, what string) {
	d.problems = append(d.problems, problem{entry, "this [[" + plain(entry) + "]] entry needs " + what})
}

// plain drops the positions from a key: servers.1.args.0 is servers.args.
func plain(key string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(key, "."), func(part string) bool {
		return strings.Trim(part, "0123456789") == ""
	}), ".")
}

func (d *decoder) table(key string, table map[string]any, into reflect.Value) {
	known := 0
	for name, field := range keys(into.Type()) {
		if value, ok := table[name]; ok {
			known++
			d.value(join(key, name), value, into.FieldByIndex(field.Index), field.Tag)
		}
	}
	if known == len(table) {
		return
	}
	valid := keyNames(into.Type())
	for name := range table {
		if !slices.Contains(valid, name) && len(d.problems) < 10*maxErrors {
			message := fmt.Sprintf("unknown key %q; %s", join(plain(key), name), suggestKey(name, valid))
			d.problems = append(d.problems, problem{join(key, name), message})
		}
	}
}

// keys yields the keys of a table, in the order of the schema.
func keys(table reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for field := range table.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if name != "-" && !yield(name, field) {
				return
			}
		}
	}
}

func keyNames(table reflect.Type) (names []string) {
	for name := range keys(table) {
		names = append(names, name)
	}
	return names
}

func (d *decoder) value(key string, value any, into reflect.Value, tag reflect.StructTag) {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
		into.Set(blank(into.Type()))
	}
	if want, got := wanted(key, into.Type()), described(value); !strings.HasPrefix(want, got) {
		d.fail(key, "must be %s, not %s", want, got)
		return
	}
	switch value := value.(type) {
	case map[string]any:
		if into.Kind() == reflect.Struct {
			d.table(key, value, into)
			return
		}
		pairs := make(map[string]string, len(value))
		for name, item := range value {
			var text string
			d.value(join(key, name), item, reflect.ValueOf(&text).Elem(), "")
			pairs[name] = text
		}
		into.Set(reflect.ValueOf(pairs))
	case []any:
		into.Set(reflect.MakeSlice(into.Type(), len(value), len(value)))
		for i, item := range value {
			into.Index(i).Set(blank(into.Type().Elem()))
			d.value(index(key, i), item, into.Index(i), tag)
		}
	case string:
		if into.Type() == reflect.TypeFor[Category]() {
			tag = reflect.StructTag(`in:"` + categories + `"`)
		}
		into.SetString(d.text(key, value, tag))
	case bool:
		into.SetBool(value)
	case int64:
		d.number(key, float64(value), into, tag)
	case float64:
		d.number(key, value, into, tag)
	}
}

// wanted names the TOML type of a field. It begins with what described says of
// a value that fits.
func wanted(key string, field reflect.Type) string {
	switch field.Kind() {
	case reflect.Struct, reflect.Map:
		return "a table"
	case reflect.Slice:
		if field.Elem().Kind() == reflect.Struct {
			return "a list of tables, each headed [[" + key + "]]"
		}
		return `a list, as in ["a", "b"]`
	case reflect.String:
		return "a string in quotes"
	case reflect.Bool:
		return "a boolean (true or false, without quotes)"
	}
	return "a number"
}

func described(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a table"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	}
	return "a date or time"
}

func (d *decoder) number(key string, n float64, into reflect.Value, tag reflect.StructTag) {
	ceiling := "1e15" // exact as a float, and far from overflow in a sum
	if into.CanFloat() {
		ceiling = "1e9" // seconds that fit a time.Duration
	}
	low, _ := strconv.ParseFloat(cmp.Or(tag.Get("min"), "0"), 64)
	high, _ := strconv.ParseFloat(cmp.Or(tag.Get("max"), ceiling), 64)
	switch {
	case n < low && tag.Get("max") == "":
		d.fail(key, "must be at least %v, not %v", low, n)
	case n < low || n > high || math.IsNaN(n):
		d.fail(key, "must be from %v to %v, not %v", low, high, n)
	case into.CanFloat():
		into.SetFloat(n)
	case n != math.Trunc(n):
		d.fail(key, "must be a whole number, not %v", n)
	default:
		into.SetInt(int64(n))
	}
}

func (d *decoder) text(key, text string, tag reflect.StructTag) string {
	if len(text) > 2 && text[1] == ':' && strings.ContainsAny(text, "\b\t\n\f\r\x1b") {
		d.fail(key, "holds a backslash that TOML read as an escape; %s", backslashHint)
	}
	if in := tag.Get("in"); in != "" {
		words, word := strings.Fields(in), strings.ToLower(text)
		if word == "warning" && slices.Contains(words, "warn") { // as Python's logging spells it
			word = "warn"
		}
		if !slices.Contains(words, word) {
			d.fail(key, "cannot be %q; did you mean %q? It takes %s", text, Nearest(word, words), strings.Join(words, ", "))
		}
		return word
	}
	if strings.HasPrefix(tag.Get("is"), "path") && d.defersProject(key, text) {
		return text
	}
	switch tag.Get("is") {
	case "filled":
		if text == "" {
			d.fail(key, "cannot be empty")
		}
	case "project":
		return d.project(key, text)
	case "glob":
		if !validGlob(text) || text != strings.TrimSpace(text) {
			d.fail(key, "has the bad pattern %q: a [ needs its ], a range runs from low to high, and no space begins or ends it", text)
		}
	case "path glob":
		text = d.expand(key, text)
		if text == "" || !doublestar.ValidatePattern(strings.ReplaceAll(text, `\`, "/")) {
			d.fail(key, "has the bad pattern %q: it cannot be empty, and each [ and { must be closed", text)
		}
	case "path":
		return d.path(key, text)
	}
	return text
}

func (d *decoder) path(key, text string) string {
	if path := d.expand(key, text); path != "" {
		return Resolve(d.dir, path)
	}
	if key != "spine.log_file" {
		d.fail(key, "cannot be an empty path")
	}
	return ""
}

// expand is for what all of spine depends on, where an unset variable is an error.
func (d *decoder) expand(key, text string) string {
	if mentionsProject(text) {
		d.fail(key, "cannot hold ${PROJECT}, which is for servers and lists of paths")
		return text
	}
	expanded, err := Expand(text)
	if err != nil {
		d.fail(key, "cannot be expanded: %v", err)
		return text
	}
	return expanded
}
