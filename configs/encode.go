package configs

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Format writes a string, number, boolean, list or map of strings as TOML.
func Format(value any) string { return literal(reflect.ValueOf(value)) }

func literal(value reflect.Value) string {
	var items []string
	switch value.Kind() {
	case reflect.Pointer:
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
		table := value.Interface().(map[string]string)
		for _, name := range slices.Sorted(maps.Keys(table)) {
			items = append(items, FormatKey(name)+" = "+quote(table[name]))
		}
	case reflect.Struct:
		items = pairs(value)
	default:
		return fmt.Sprint(value.Interface())
	}
	return "{ " + strings.Join(items, ", ") + " }"
}

// pairs writes the keys of an entry that differ from their defaults.
func pairs(entry reflect.Value) (lines []string) {
	for name, value := range settings(entry, blank(entry.Type())) {
		lines = append(lines, name+" = "+literal(value))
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
