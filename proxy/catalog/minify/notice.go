package minify

import "spine/proxy/wire"

// NoticeKey is the optional property of structured content that carries
// spine's notices, as an array of strings.
const NoticeKey = "_spine"

const noticeSchema = `{"type":"array","items":{"type":"string"}}`

// AcceptsNotice reports whether structured content stays valid against a
// listed definition when NoticeKey is added to it.
func AcceptsNotice(listed []byte) bool {
	output := wire.Get(listed, "outputSchema")
	if declared := wire.Get(output, "properties", NoticeKey); declared != nil {
		return string(declared) == noticeSchema
	}
	for keyword, value := range wire.Members(output) {
		if isClosing(keyword, value) || isInPlace(keyword) || seesEveryKey(keyword, value) {
			return false
		}
	}
	return true
}

// findHosts finds the schemas that must declare NoticeKey for a result to be
// as valid with it as without: the root, and each schema that applies to the
// same object and is closed. It finds none where declaring would not be enough.
func (s *schema) findHosts() {
	if s.opaque || !wire.IsObject(s.root) {
		return
	}
	hosts := map[place]bool{&s.root[0]: true}
	for queue := [][]byte{s.root}; len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		enqueue := func(child []byte) {
			if _, seen := hosts[&child[0]]; !seen {
				hosts[&child[0]] = false
				queue = append(queue, child)
			}
		}
		for keyword, value := range wire.Members(node) {
			switch {
			case seesEveryKey(keyword, value), keyword == "properties" && (!wire.IsObject(value) || wire.Get(value, NoticeKey) != nil):
				return
			case isClosing(keyword, value):
				hosts[&node[0]] = true
			case keyword == "$ref":
				enqueue(s.targets[wire.Text(value)])
			case isInPlace(keyword):
				for child := range subschemas(keyword, value) {
					enqueue(child)
				}
			}
		}
	}
	s.hosts = hosts
}

// isClosing reports whether a keyword limits properties that are not declared.
func isClosing(keyword string, value []byte) bool {
	return (keyword == "additionalProperties" || keyword == "unevaluatedProperties") && !isNoOp(keyword, value)
}

// isInPlace reports whether a keyword applies other schemas to the same value.
func isInPlace(keyword string) bool {
	switch keyword {
	case "$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies":
		return true
	}
	return false
}

// seesEveryKey reports whether a keyword judges even a declared property.
func seesEveryKey(keyword string, value []byte) bool {
	switch keyword {
	case "propertyNames", "patternProperties", "minProperties", "maxProperties", "enum", "const":
		return !isNoOp(keyword, value)
	}
	return false
}
