package configs

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/BurntSushi/toml"
)

const backslashHint = `write a Windows path in single quotes, as in 'C:\Users\me'`

// DecodeTOML reads any TOML text. Its *Error hints at the usual causes.
func DecodeTOML(path string, data []byte) (map[string]any, error) {
	if line, problem := checkLimits(data); problem != "" {
		return nil, syntaxError(path, data, line, problem)
	}
	// The decoder lets a few repeats pass, and drops one of the two values.
	if repeats := outline(data).repeats; len(repeats) > 0 {
		return nil, &Error{path, lineAt(data, repeats[0].offset), fmt.Sprintf("key %q is already defined", plain(repeats[0].key))}
	}
	document := map[string]any{}
	err := toml.Unmarshal(data, &document)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, syntaxError(path, data, syntax.Position.Line, syntax.Message)
	}
	normalizeArrays(document)
	return document, err
}

func syntaxError(path string, data []byte, line int, message string) *Error {
	lines := bytes.Split(data, []byte("\n"))
	line = max(1, min(line, len(lines)))
	switch text := lines[line-1]; {
	case bytes.Contains(text, []byte(`:\`)):
		message += "; " + backslashHint
	case bytes.ContainsAny(text, "\u00a0\u3000\u200b"):
		message += "; the line holds a no-break, wide or invisible space, which TOML takes for text"
	case bytes.ContainsAny(text, "“”‘’"):
		message += "; TOML needs straight quotes, not curly ones"
	case hasBareText(text):
		message += "; text goes in quotes, and true and false are in lower case"
	}
	return &Error{path, line, message}
}

// hasBareText reports whether a line's value is a word or a path with no quotes around it.
func hasBareText(line []byte) bool {
	value := regexp.MustCompile(`^[\w.\s-]+=[\s\[]*([A-Za-z~/$][^\s,#\]]*)`).FindSubmatch(line)
	return value != nil && string(value[1]) != "true" && string(value[1]) != "false"
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// normalizeArrays gives [[arrays]] of tables the type that inline arrays have.
func normalizeArrays(table map[string]any) {
	for name, value := range table {
		switch value := value.(type) {
		case map[string]any:
			normalizeArrays(value)
		case []map[string]any:
			entries := make([]any, len(value))
			for i, entry := range value {
				normalizeArrays(entry)
				entries[i] = entry
			}
			table[name] = entries
		}
	}
}
