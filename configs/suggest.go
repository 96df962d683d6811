package configs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word most resembles, or "" if there is none.
func Nearest(word string, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	word = strings.ToLower(word[:min(len(word), 64)])
	distance := func(candidate string) int {
		edits := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if strings.Contains(candidate, word) { // "timeout" means timeout_seconds
			return min(edits, 2)
		}
		return edits
	}
	return slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
}

// suggestKey says what an unknown key may have been meant as: a valid key of its
// table, or a key that belongs in another.
func suggestKey(name string, valid []string) string {
	nearest := Nearest(name, valid)
	hint := fmt.Sprintf("did you mean %q?", nearest)
	homes := tablesWith(name, "", reflect.TypeFor[Config]())
	if len(homes) == 1 && homes[0] != "" && levenshtein.ComputeDistance(name, nearest) > 1 {
		hint += fmt.Sprintf(" Or move it to [%s]", homes[0])
	}
	return hint
}

// tablesWith lists the tables, from key down, that have a key of this name.
func tablesWith(name, key string, table reflect.Type) (homes []string) {
	home := key
	if table.Kind() == reflect.Pointer {
		table = table.Elem()
	}
	if table.Kind() == reflect.Slice {
		table, home = table.Elem(), "["+key+"]"
	}
	if table.Kind() != reflect.Struct {
		return nil
	}
	for child, field := range keys(table) {
		if child == name {
			homes = append(homes, home)
		}
		homes = append(homes, tablesWith(name, join(key, child), field.Type)...)
	}
	return homes
}
