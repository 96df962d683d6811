package minify

import (
	"bytes"
	"iter"
	"strings"
	"unicode"

	"spine/proxy/wire"
)

// holding says how a keyword holds other schemas.
type holding int

const (
	holdsNone holding = iota
	holdsOne
	holdsList
	holdsNamed
)

func holds(keyword string, value []byte) holding {
	switch keyword {
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		if wire.IsObject(value) {
			return holdsNamed
		}
	case "allOf", "anyOf", "oneOf", "prefixItems", "items":
		if wire.IsArray(value) {
			return holdsList
		}
		if keyword == "items" {
			return holdsOne
		}
	case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems",
		"propertyNames", "contains", "contentSchema", "not", "if", "then", "else":
		return holdsOne
	}
	return holdsNone
}

// subschemas yields the schemas that a keyword holds.
func subschemas(keyword string, value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		switch holds(keyword, value) {
		case holdsOne:
			yield(value)
		case holdsList:
			wire.Elements(value)(yield)
		case holdsNamed:
			wire.Members(value)(func(_ string, schema []byte) bool { return yield(schema) })
		}
	}
}

func isDefinitions(keyword string) bool { return keyword == "$defs" || keyword == "definitions" }

// isAnnotation reports whether a keyword only describes, in every dialect.
func isAnnotation(keyword string) bool {
	switch keyword {
	case "title", "description", "$comment", "default", "examples", "example", "deprecated", "readOnly", "writeOnly":
		return true
	}
	return false
}

// isBound reports whether a keyword narrows the values of a type.
func isBound(keyword string) bool {
	switch keyword {
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"pattern", "format", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "propertyNames":
		return true
	}
	return false
}

// isNoOp reports whether a schema means the same without a keyword.
func isNoOp(keyword string, value []byte) bool {
	switch keyword {
	case "additionalProperties":
		return wire.IsTrue(value) || isEmpty(value)
	case "propertyNames":
		return wire.IsTrue(value) || isEmpty(value) || string(appendCompact(nil, value)) == `{"type":"string"}`
	case "required", "examples", "description", "title", "$comment":
		return isEmpty(value)
	case "minLength", "minItems", "minProperties":
		return string(value) == "0"
	case "uniqueItems", "deprecated", "readOnly", "writeOnly":
		return string(value) == "false"
	}
	return false
}

// isEmpty reports whether a raw value is "", [] or {}.
func isEmpty(value []byte) bool {
	if wire.IsObject(value) || wire.IsArray(value) {
		return len(value) > 1 && len(bytes.TrimSpace(value[1:len(value)-1])) == 0
	}
	return string(value) == `""`
}

// repeats reports whether text is only name, as generators spell it out.
func repeats(text, name string) bool {
	if len(text) > 2*len(name)+len("Arguments") {
		return false
	}
	rest, ok := strings.CutPrefix(bare(text), bare(name))
	return ok && name != "" && (rest == "" || rest == "arguments" || rest == "output")
}

func bare(text string) string {
	return strings.Map(func(char rune) rune {
		if char == ' ' || char == '_' || char == '-' {
			return -1
		}
		return unicode.ToLower(char)
	}, text)
}
