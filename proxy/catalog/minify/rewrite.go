package minify

import (
	"bytes"
	"strings"

	"spine/proxy/wire"
)

// rewriter writes a schema at one level.
type rewriter struct {
	*schema
	level int
	out   []byte
}

// rewrite appends the schema of the named tool to out.
func rewrite(out []byte, s *schema, level int, name string) []byte {
	if s.opaque {
		return appendCompact(out, s.root)
	}
	r := rewriter{schema: s, level: level, out: out}
	r.node(s.root, name)
	return r.out
}

// node writes one schema, whose owner calls it name.
func (r *rewriter) node(node []byte, name string) {
	if !wire.IsObject(node) {
		r.out = appendCompact(r.out, node)
		return
	}
	r.out = append(r.out, '{')
	lacksNotice, isArray, hasItems := r.hosts[&node[0]], false, false
	for keyword, value := range wire.Members(node) {
		isArray = isArray || keyword == "type" && bytes.Contains(value, []byte(`"array"`))
		hasItems = hasItems || keyword == "items"
		if !r.referenced[&value[0]] {
			value = r.kept(node, keyword, value, name)
			if value == nil {
				continue
			}
		}
		r.out = appendKey(r.out, keyword)
		r.value(keyword, value)
		if keyword == "properties" && lacksNotice {
			r.out = append(appendKey(r.out[:len(r.out)-1], NoticeKey), noticeSchema+"}"...)
			lacksNotice = false
		}
	}
	if lacksNotice {
		r.out = append(appendKey(r.out, "properties"), `{"`+NoticeKey+`":`+noticeSchema+"}"...)
	}
	if isArray && !hasItems && !r.unevaluated { // VS Code refuses an array without items
		r.out = append(appendKey(r.out, "items"), "{}"...)
	}
	r.out = append(r.out, '}')
}

func (r *rewriter) value(keyword string, value []byte) {
	switch holds(keyword, value) {
	case holdsNone:
		r.out = appendCompact(r.out, value)
	case holdsOne:
		r.node(value, "")
	case holdsList:
		r.out = append(r.out, '[')
		for child := range wire.Elements(value) {
			r.out = appendComma(r.out)
			r.node(child, "")
		}
		r.out = append(r.out, ']')
	case holdsNamed:
		r.out = append(r.out, '{')
		for name, child := range wire.Members(value) {
			if !isDefinitions(keyword) || r.referenced[&child[0]] {
				r.out = appendKey(r.out, name)
				r.node(child, name)
			}
		}
		r.out = append(r.out, '}')
	}
}

// kept returns what stays of a keyword that no reference needs, or nil.
func (r *rewriter) kept(node []byte, keyword string, value []byte, name string) []byte {
	switch {
	case isDefinitions(keyword),
		isNoOp(keyword, value) && (keyword != "additionalProperties" || !r.unevaluated),
		keyword == "$schema" && r.needsNoDialect(wire.Text(value)),
		keyword == "title" && repeats(wire.Text(value), name),
		r.level >= Brief && r.isDetail(keyword, value),
		r.level >= Signature && (isAnnotation(keyword) || !r.exact && (isBound(keyword) || isChoice(node, keyword, value))):
		return nil
	case r.level == Brief && keyword == "description":
		if hint := hint(wire.Text(value)); hint != "" {
			return wire.Quote(hint)
		}
		return nil
	}
	return value
}

// needsNoDialect reports whether the schema means the same in MCP's default
// dialect, 2020-12. Claude Desktop refuses an output schema that names draft 7.
func (r *rewriter) needsNoDialect(dialect string) bool {
	_, draft, _ := strings.Cut(strings.TrimSuffix(dialect, "#"), "://json-schema.org/")
	if draft == "draft/2020-12/schema" {
		return r.level >= Brief // older revisions have no default
	}
	return !r.dialectal && (draft == "draft-07/schema" || draft == "draft/2019-09/schema")
}

// isDetail reports whether a model calls a tool just as well without a keyword.
func (r *rewriter) isDetail(keyword string, value []byte) bool {
	switch keyword {
	case "title", "$comment", "examples", "example":
		return true
	case "default":
		return wire.IsAbsent(value)
	case "additionalProperties":
		return !r.exact && string(value) == "false"
	case "minimum", "maximum": // what zod writes for any integer
		return !r.exact && strings.TrimPrefix(string(value), "-") == "9007199254740991"
	}
	return false
}

// isChoice reports whether a keyword lists several values of a stated type.
func isChoice(node []byte, keyword string, value []byte) bool {
	return keyword == "enum" && bytes.ContainsRune(value, ',') && wire.Get(node, "type") != nil
}
