package call

import (
	"slices"
	"strings"
	"unicode"
)

// Words splits the name of a tool or a parameter into lower-case words, be it
// in snake, kebab or camel case.
func Words(name string) []string {
	var spaced strings.Builder
	runes := []rune(name)
	for i, char := range runes {
		if !unicode.IsLetter(char) {
			char = ' '
		} else if i > 0 && unicode.IsUpper(char) && (unicode.IsLower(runes[i-1]) || i+2 < len(runes) && unicode.IsLower(runes[i+1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(char))
	}
	return strings.Fields(spaced.String())
}

// Among reports whether word is in a list of words that spaces surround.
func Among(word, list string) bool { return strings.Contains(list, " "+word+" ") }

// AnyAmong reports whether any of words is in such a list.
func AnyAmong(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return Among(word, list) })
}
