package query

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"spine/proxy/wire"
)

// An outline stays small whatever it describes.
const (
	shapeFields   = 40 // in all
	objectFields  = 24 // an object with more is a map
	shapeDepth    = 5
	sampleBytes   = 300
	shownHeadings = 12
	nameBytes     = 60
)

// Outline describes a result in a few lines, and reports whether it is JSON.
func Outline(r Result) (outline string, isJSON bool) {
	data, size := dataIn(cmp.Or(r.Structured, r.Text), true)
	if size == 0 || r.Structured == "" && isProse(r.Text, size) {
		return textOutline(r.Text), false
	}
	outline = "JSON: " + shapeOf(data)
	if item := sampleOf(data); item != nil {
		outline += "\nOne item: " + clip(encode(shortened(item)), sampleBytes)
	}
	return outline, true
}

// isProse reports whether a text is mostly something else than its JSON, of some size.
func isProse(text string, size int) bool { return size == 0 || size < len(text)/2 }

func shapeOf(data any) string {
	fields := shapeFields
	return shape([]any{data}, 0, &fields)
}

// shape describes all the values at one place, such as a key of every row. It
// names no more fields than are left.
func shape(values []any, depth int, left *int) string {
	var kinds []string
	var objects []map[string]any
	var arrays [][]any
	for _, value := range values {
		switch value := value.(type) {
		case map[string]any:
			objects = append(objects, value)
		case skipped:
		case []any:
			arrays = append(arrays, value)
		default:
			if kind := gojq.TypeOf(value); !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	if objects != nil {
		kinds = append(kinds, objectShape(objects, depth, left))
	}
	if arrays != nil {
		kinds = append(kinds, arrayShape(arrays, depth, left))
	}
	return strings.Join(kinds, "|")
}

func arrayShape(arrays [][]any, depth int, left *int) string {
	elements, count := slices.Concat(arrays...), ""
	if len(arrays) == 1 {
		count = fmt.Sprint(len(elements), " × ")
	}
	switch {
	case len(elements) == 0:
		return "[]"
	case depth >= shapeDepth:
		return "[" + count + "…]"
	}
	return "[" + count + shape(elements, depth+1, left) + "]"
}

func objectShape(objects []map[string]any, depth int, left *int) string {
	if depth >= shapeDepth || *left <= 0 {
		return "{…}"
	}
	fields := map[string][]any{}
	for _, object := range objects {
		for key, value := range object {
			fields[key] = append(fields[key], value)
		}
	}
	keys := slices.Sorted(maps.Keys(fields))
	if isMap(fields, len(objects)) {
		count := "keys"
		if len(objects) == 1 {
			count = fmt.Sprint(len(keys), " keys")
		}
		return fmt.Sprintf("{%s such as %s: %s}", count, quote(keys[len(keys)/2]), shape(slices.Concat(slices.Collect(maps.Values(fields))...), depth+1, left))
	}
	shown := keys[:min(len(keys), *left)]
	*left -= len(shown)
	var parts []string
	for _, key := range shown {
		name := key
		if strings.ContainsFunc(key, func(r rune) bool { return r != '_' && (r >= utf8.RuneSelf || !isWordByte(byte(r))) }) || key == "" || len(key) > nameBytes {
			name = quote(key)
		}
		if len(fields[key]) < len(objects) {
			name += "?"
		}
		parts = append(parts, name+": "+shape(fields[key], depth+1, left))
	}
	if len(shown) < len(keys) {
		parts = append(parts, fmt.Sprint(len(keys)-len(shown), " more"))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// isMap reports whether keys are data: there are many, and their values are of one type.
func isMap(fields map[string][]any, objects int) bool {
	types, shared := map[string]bool{}, 0
	for _, values := range fields {
		types[gojq.TypeOf(values[0])] = true
		if objects > 1 && len(values) == objects {
			shared++
		}
	}
	return len(fields)-shared > objectFields && (len(types) == 1 || len(fields) > 4*objectFields)
}

// sampleOf returns an item of the largest array or map near the top, or nil.
func sampleOf(data any) (item any) {
	most := 1
	var visit func(value any, depth int)
	visit = func(value any, depth int) {
		switch value := value.(type) {
		case []any:
			if len(value) > most {
				item, most = value[0], len(value)
			}
			if len(value) > 0 && depth < shapeDepth {
				visit(value[0], depth+1)
			}
		case map[string]any:
			keys := slices.Sorted(maps.Keys(value))
			if len(keys) > max(most, objectFields) {
				key := keys[len(keys)/2]
				item, most = map[string]any{key: value[key]}, len(keys)
				return
			}
			for _, key := range keys {
				if depth < shapeDepth {
					visit(value[key], depth+1)
				}
			}
		}
	}
	visit(data, 0)
	return item
}

// shortened cuts each array in a value to more than an outline can show, and less than a sample skips.
func shortened(value any) any {
	switch value := value.(type) {
	case []any:
		value = value[:min(len(value), sampleBytes)]
		for i, element := range value {
			value[i] = shortened(element)
		}
		return value
	case map[string]any:
		for key, member := range value {
			value[key] = shortened(member)
		}
	}
	return value
}

// textOutline gives the length of a text, and its headings: the highest levels that fit.
func textOutline(text string) string {
	heading := regexp.MustCompile(`^#{1,6} \S`)
	var levels [7][]int
	titles, lines := map[int]string{}, 0
	for line := range strings.Lines(text) {
		lines++
		if line[0] == '#' && heading.MatchString(line) {
			level := strings.IndexByte(line, ' ')
			levels[level], titles[lines] = append(levels[level], lines), strings.TrimSpace(line)
		}
	}
	var shown []int
	for _, numbers := range levels {
		if len(shown) > 1 && len(shown)+len(numbers) > shownHeadings {
			break
		}
		shown = append(shown, numbers...)
	}
	slices.Sort(shown)
	shown = shown[:min(len(shown), shownHeadings)]
	outline := fmt.Sprintf("Text: %d lines, %d bytes.", lines, len(text))
	if len(shown) > 0 {
		outline += fmt.Sprintf(" %d of %d headings, by line:", len(shown), len(titles))
	}
	for _, number := range shown {
		outline += "\n" + strconv.Itoa(number) + " " + quote(titles[number])
	}
	return outline
}

// quote keeps a result's words apart from spine's.
func quote(text string) string { return string(wire.Marshal(clip(text, nameBytes))) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
