package mend

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"

	"spine/proxy/wire"
)

const maxDepth = 64

// compiles says why the official TypeScript client could not compile a schema.
// It does that to each output schema as it lists, with Ajv.
func compiles(root []byte) error {
	c := compiler{root: root, seen: map[string]bool{}}
	return c.check(root, 0)
}

type compiler struct {
	root []byte
	seen map[string]bool // the references that have been followed
}

func (c compiler) check(schema []byte, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("is nested more than %d levels deep", maxDepth)
	}
	if string(schema) == "null" {
		return errors.New("has null in place of a schema")
	}
	for keyword, value := range wire.Members(schema) {
		if !fits(keyword, value, schema) {
			return fmt.Errorf("has a %.40q that clients cannot read", keyword)
		}
		inner := subschemas(keyword, value)
		if reference := wire.Text(value); keyword == "$ref" && !c.seen[reference] {
			c.seen[reference] = true
			inner = [][]byte{c.resolve(reference)}
			if inner[0] == nil {
				return fmt.Errorf("refers to %.100q, which it does not hold", reference)
			}
		}
		for _, child := range inner {
			if err := c.check(child, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// subschemas leaves out definitions, which are compiled only if referred to.
func subschemas(keyword string, value []byte) (inner [][]byte) {
	switch keyword {
	case "properties", "patternProperties", "dependentSchemas":
		for _, schema := range wire.Members(value) {
			inner = append(inner, schema)
		}
	case "allOf", "anyOf", "oneOf", "prefixItems", "items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else":
		inner = slices.Collect(wire.Elements(list(value)))
	}
	return inner
}

func fits(keyword string, value, schema []byte) bool {
	isSchema := wire.IsObject(value) || isBoolean(value)
	switch keyword {
	case "id":
		return false
	case "type":
		names := slices.Collect(wire.Elements(list(value)))
		return !slices.ContainsFunc(names, func(name []byte) bool { return !isTypeName(name) })
	case "nullable":
		return isBoolean(value) && wire.Get(schema, "type") != nil
	case "$ref", "$id", "format":
		return wire.IsString(value)
	case "pattern":
		return wire.IsString(value) && isJavaScriptPattern(wire.Text(value))
	case "patternProperties":
		for pattern := range wire.Members(value) {
			if !isJavaScriptPattern(pattern) {
				return false
			}
		}
		return wire.IsObject(value)
	case "properties", "dependencies":
		return wire.IsObject(value)
	case "required", "allOf", "anyOf", "oneOf":
		return wire.IsArray(value)
	case "enum":
		return wire.IsArray(value) && !isEmpty(value)
	case "items":
		return isSchema || wire.IsArray(value)
	case "additionalProperties", "additionalItems", "propertyNames", "contains", "not", "if", "then", "else":
		return isSchema
	case "uniqueItems":
		return isBoolean(value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return value[0] == '-' || '0' <= value[0] && value[0] <= '9'
	}
	return true
}

func isBoolean(value []byte) bool { return wire.IsTrue(value) || string(value) == "false" }

func isTypeName(value []byte) bool {
	return slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, wire.Text(value))
}

// resolve returns what a reference names within the schema, or nil.
func (c compiler) resolve(reference string) []byte {
	base, fragment, _ := strings.Cut(reference, "#")
	switch {
	case base != "" && !wire.TextIs(wire.Get(c.root, "$id"), base):
		return c.definitionWith("$id", base)
	case fragment != "" && fragment[0] != '/':
		return c.definitionWith("$anchor", fragment)
	}
	value := c.root
	for _, step := range strings.Split(fragment, "/")[1:] {
		step, _ = url.PathUnescape(step)
		value = child(value, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	return value
}

func (c compiler) definitionWith(keyword, name string) []byte {
	for _, key := range []string{"$defs", "definitions"} {
		for _, definition := range wire.Members(wire.Get(c.root, key)) {
			if wire.TextIs(wire.Get(definition, keyword), name) {
				return definition
			}
		}
	}
	return nil
}

func child(value []byte, step string) []byte {
	if !wire.IsArray(value) {
		return wire.Get(value, step)
	}
	all := slices.Collect(wire.Elements(value))
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(all) {
		return all[i]
	}
	return nil
}

// javaScriptPattern has the tokens of a regular expression under the u flag,
// which takes no needless escape, lone brace or inline flag.
var javaScriptPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		class  = `\\[dDsSwW]|\\[pP]\{[\w=]+\}`
		escape = `\\[\^$\\.*+?()[\]{}|/bfnrtv0]|\\c[A-Za-z]|\\x[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\u\{[[:xdigit:]]+\}`
		char   = `(?:[^\\\]-]|\\-|` + escape + `)`
		set    = `\[\^?-?(?:` + char + `(?:-` + char + `-?)?|` + class + `)*-?\]`
		group  = `\((?:\?(?:[:=!]|<[=!]|<\w+>))?`
		repeat = `(?:[*+?]|\{\d+(?:,\d*)?\})\??`
	)
	return regexp.MustCompile(`^(?:` + group + `|[|^$]|\\B|(?:[^\\[\]{}(|^$*+?]|\\[1-9]|\\k<\w+>|` + class + `|` + escape + `|` + set + `)(?:` + repeat + `)?)*$`)
})

func isJavaScriptPattern(pattern string) bool {
	if !javaScriptPattern().MatchString(pattern) {
		return false
	}
	// What Go's parser refuses besides these is only missing from Go.
	_, err := syntax.Parse(pattern, syntax.Perl)
	fault, failed := errors.AsType[*syntax.Error](err)
	return !failed || fault.Code != syntax.ErrMissingParen && fault.Code != syntax.ErrUnexpectedParen
}
