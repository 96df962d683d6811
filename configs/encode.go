package configs

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"
)

// Format writes a string, number, boolean, list or table as TOML, on one line.
func Format(value any) string { return literal(reflect.ValueOf(value)) }

func literal(value reflect.Value) string {
	var items []string
	switch value.Kind() {
	case reflect.Pointer:
		return literal(value.Elem())
	case reflect.Interface: // from DecodeTOML: a float stays a float, and a date a date
		if kind := value.Elem().Kind(); kind == reflect.Float64 || kind == reflect.Struct {
			text, _ := toml.Marshal(value.Interface())
			return string(text)
		}
		return literal(value.Elem())
	case reflect.String:
		return quote(value.String())
	case reflect.Float64:
		return strconv.FormatFloat(value.Float(), 'f', -1, 64)
	case reflect.Slice:
		for _, item := range value.Seq2() {
			items = append(items, literal(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Map:
		items = mapPairs(value)
	case reflect.Struct:
		items = pairs(value)
	default:
		return fmt.Sprint(value.Interface())
	}
	if len(items) == 0 {
		return "{}"
	}
	return "{ " + strings.Join(items, ", ") + " }"
}

// FormatTable writes the keys of a map or an entry, one a line.
func FormatTable(table any) string {
	value, lines := reflect.Indirect(reflect.ValueOf(table)), pairs
	if value.Kind() == reflect.Map {
		lines = mapPairs
	}
	return strings.Join(lines(value), "\n")
}

func mapPairs(table reflect.Value) (lines []string) {
	names := table.MapKeys()
	slices.SortFunc(names, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, name := range names {
		lines = append(lines, FormatKey(name.String())+" = "+literal(table.MapIndex(name)))
	}
	return lines
}

// pairs writes the keys of an entry that differ from their defaults.
func pairs(entry reflect.Value) (lines []string) {
	for name, value := range settings(entry, blank(entry.Type())) {
		if value.Kind() != reflect.Map || value.Len() > 0 {
			lines = append(lines, name+" = "+literal(value))
		}
	}
	return lines
}

// settings yields the keys in which entry differs from base.
func settings(entry, base reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for name, field := range keys(entry.Type()) {
			value := entry.FieldByIndex(field.Index)
			if !reflect.DeepEqual(value.Interface(), base.FieldByIndex(field.Index).Interface()) && !yield(name, value) {
				return
			}
		}
	}
}

func quote(text string) string {
	if strings.ContainsAny(text, `\"`) && !strings.Contains(text, "'") && !strings.ContainsFunc(text, unicode.IsControl) {
		return "'" + text + "'"
	}
	var out strings.Builder
	for _, char := range text {
		switch {
		case char == '"' || char == '\\':
			out.WriteString(`\` + string(char))
		case unicode.IsControl(char):
			fmt.Fprintf(&out, `\u%04X`, char)
		default:
			out.WriteRune(char)
		}
	}
	return `"` + out.String() + `"`
}

// FormatKey writes a key without quotes where TOML allows that.
func FormatKey(key string) string {
	if key == "" || strings.ContainsFunc(key, func(char rune) bool { return !Match("[A-Za-z0-9_-]", string(char)) }) {
		return quote(key)
	}
	return key
}
