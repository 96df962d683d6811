package minify

import (
	"maps"
	"net/url"
	"strconv"
	"strings"

	"spine/proxy/wire"
)

// maxDepth is the deepest nesting of schemas that is rewritten.
const maxDepth = 48

// place identifies a raw value inside the root by its first byte.
type place = *byte

// schema is a root schema with what must be known before it is rewritten.
type schema struct {
	root []byte
	// opaque: its references cannot all be followed, or it nests too deeply.
	// It is left as it is.
	opaque bool
	// exact: a looser part could make the whole stricter, as under "not" or
	// "oneOf". No constraint may go.
	exact bool
	// unevaluated: even a keyword that accepts everything has an effect.
	unevaluated bool
	// dialectal: it would mean something else without its $schema.
	dialectal bool

	referenced map[place]bool // on the way to the target of a reference
	hosts      map[place]bool // see findHosts

	rebased  bool                        // a part has an $id of its own
	targets  map[string][]byte           // by reference
	pending  [][]byte                    // targets not yet visited
	visited  map[place]bool              // targets
	children map[place]map[string][]byte // so that many references cost one pass
}

func survey(root []byte) *schema {
	s := &schema{root: root}
	s.visit(root, 0)
	for i := 0; i < len(s.pending) && !s.opaque; i++ {
		s.visit(s.pending[i], 1)
	}
	s.opaque = s.opaque || s.rebased && len(s.targets) > 0
	return s
}

// visit looks at a schema and all that it holds, but for definitions: those
// count only once a reference leads to them.
func (s *schema) visit(node []byte, depth int) {
	if depth > maxDepth {
		s.opaque = true
		return
	}
	refers, constrains := false, false
	for keyword, value := range wire.Members(node) {
		switch keyword {
		case "$ref":
			refers = true
			s.follow(wire.Text(value))
			continue
		case "discriminator": // OpenAPI's, which may be all that refers to a subtype
			for _, target := range wire.Members(wire.Get(value, "mapping")) {
				if reference := wire.Text(target); strings.HasPrefix(reference, "#/$defs/") || strings.HasPrefix(reference, "#/definitions/") {
					s.follow(reference)
				}
			}
		case "$dynamicRef", "$recursiveRef":
			s.opaque = true
		case "$id", "id":
			s.rebased = s.rebased || &node[0] != &s.root[0]
		case "$defs", "definitions", "$schema":
			continue
		case "not":
			s.exact = s.exact || !isEmpty(value)
		case "oneOf", "if":
			s.exact = true
		case "unevaluatedProperties", "unevaluatedItems":
			s.exact, s.unevaluated, s.dialectal = true, true, true
		case "maxContains":
			s.exact, s.dialectal = true, true
		case "prefixItems", "additionalItems", "dependencies", "dependentRequired", "dependentSchemas", "minContains":
			s.dialectal = true
		case "items":
			s.dialectal = s.dialectal || wire.IsArray(value)
		}
		constrains = constrains || !isAnnotation(keyword)
		for child := range subschemas(keyword, value) {
			s.visit(child, depth+1)
		}
	}
	// Draft 7 ignores whatever stands beside a reference.
	s.dialectal = s.dialectal || refers && constrains
}

// follow resolves a reference, which must be a JSON pointer to a schema.
func (s *schema) follow(reference string) {
	if _, known := s.targets[reference]; known || s.opaque {
		return
	}
	if s.targets == nil {
		s.targets, s.children = map[string][]byte{}, map[place]map[string][]byte{}
		s.referenced, s.visited = map[place]bool{}, map[place]bool{&s.root[0]: true}
	}
	pointer, err := url.PathUnescape(reference)
	steps := strings.Split(pointer, "/")
	node, inside := s.root, holdsOne
	for _, step := range steps[1:min(len(steps), 2*maxDepth)] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		node = s.child(node, step)
		if node == nil || inside == holdsNone {
			s.opaque = true
			return
		}
		s.referenced[&node[0]] = true
		if inside == holdsOne {
			inside = holds(step, node)
		} else {
			inside = holdsOne
		}
		s.rebased = s.rebased || inside == holdsOne && s.child(node, "$id") != nil
	}
	if err != nil || steps[0] != "#" || len(steps) > 2*maxDepth || inside != holdsOne {
		s.opaque = true
		return
	}
	s.targets[reference] = node
	if !s.visited[&node[0]] {
		s.visited[&node[0]] = true
		s.pending = append(s.pending, node)
	}
}

func (s *schema) child(parent []byte, step string) []byte {
	children, ok := s.children[&parent[0]]
	if !ok {
		children = maps.Collect(wire.Members(parent))
		for element := range wire.Elements(parent) {
			children[strconv.Itoa(len(children))] = element
		}
		s.children[&parent[0]] = children
	}
	return children[step]
}
