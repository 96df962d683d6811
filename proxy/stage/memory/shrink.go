package memory

import (
	"slices"
	"strconv"
	"strings"

	"spine/proxy/tokens"
	"spine/proxy/wire"
)

const (
	maxDepth    = 16  // below which a value stays whole
	maxSchemas  = 256 // that apply to one value, past which it stays whole
	smallTokens = 24  // a value of this size is never cut
)

// shrinker shortens structured content so that it stays valid against a schema.
// It cuts the ends of strings and arrays, and drops optional members.
type shrinker struct{ root []byte }

// rules is what the schemas of one value demand, all taken together.
type rules struct {
	fragile    bool // a cut might break them
	required   []string
	minItems   int
	properties [][]byte // objects of schemas by name
	others     [][]byte // schemas that may apply to any member or element
}

func (s shrinker) shrink(value []byte, schemas [][]byte, limit, depth int) []byte {
	if tokens.Text(value) <= max(limit, smallTokens) || depth > maxDepth {
		return value
	}
	r := s.rulesOf(schemas)
	switch {
	case r.fragile:
	case wire.IsString(value):
		text := wire.AppendText(nil, value)
		return wire.Quote(string(text[:pageLength(text, max(limit, smallTokens))]))
	case wire.IsArray(value):
		var kept [][]byte
		for element := range wire.Elements(value) {
			if len(kept) >= max(r.minItems, 1) && tokens.Text(element) > limit {
				break
			}
			element = s.shrink(element, r.others, limit, depth+1)
			kept, limit = append(kept, element), limit-tokens.Text(element)
		}
		return wire.Array(kept...)
	case wire.IsObject(value):
		return s.shrinkObject(value, r, limit, depth)
	}
	return value
}

// shrinkObject gives the large members equal shares, so that a small one at
// the end, such as a cursor, is not crowded out.
func (s shrinker) shrinkObject(whole []byte, r rules, limit, depth int) []byte {
	large, small := 0, 0
	for key, value := range wire.Members(whole) {
		if cost := tokens.Text(value); cost > smallTokens {
			large++
		} else {
			small += cost + len(key)/2
		}
	}
	share := (limit - small) / max(large, 1)
	var members [][]byte
	spent := 0
	for key, value := range wire.Members(whole) {
		if share < smallTokens && spent > max(limit, smallTokens) && !slices.Contains(r.required, key) {
			continue
		}
		schemas := slices.Clone(r.others)
		for _, properties := range r.properties {
			schemas = append(schemas, wire.Get(properties, key))
		}
		short := member(key, s.shrink(value, schemas, share, depth+1))
		members, spent = append(members, short), spent+tokens.Text(short)
	}
	return object(members)
}

func (s shrinker) rulesOf(schemas [][]byte) (r rules) {
	schemas = slices.Clone(schemas)
	for i := 0; i < len(schemas) && !r.fragile; i++ {
		for keyword, value := range wire.Members(schemas[i]) {
			switch keyword {
			case "$ref":
				steps := strings.Split(wire.Text(value), "/")
				target := wire.Get(s.root, steps[1:]...)
				schemas, r.fragile = append(schemas, target), r.fragile || steps[0] != "#" || target == nil
			case "allOf", "anyOf":
				schemas = slices.AppendSeq(schemas, wire.Elements(value))
			case "required":
				for name := range wire.Elements(value) {
					r.required = append(r.required, wire.Text(name))
				}
			case "minItems":
				n, err := strconv.Atoi(string(value))
				r.minItems, r.fragile = max(r.minItems, n), r.fragile || err != nil
			case "properties":
				r.properties = append(r.properties, value)
			case "items", "prefixItems", "additionalItems", "additionalProperties":
				r.others = slices.AppendSeq(append(r.others, value), wire.Elements(value))
			case "type", "title", "description", "default", "examples", "$schema", "$comment", "$defs", "definitions",
				"minimum", "maximum", "maxLength", "maxItems", "maxProperties", "propertyNames", "deprecated", "readOnly":
			default:
				r.fragile = r.fragile || !strings.HasPrefix(keyword, "x-")
			}
		}
		r.fragile = r.fragile || len(schemas) > maxSchemas
	}
	return r
}
