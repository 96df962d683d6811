package setup

import (
	"fmt"
	"maps"

	"spine/configs"
)

// readDocument decodes a file. A missing one is empty.
func readDocument(f format, path string) (map[string]any, error) {
	data, err := readOptional(path)
	if err != nil {
		return nil, err
	}
	return decodeDocument(f, path, data)
}

// decodeDocument names the file in its error.
func decodeDocument(f format, path string, data []byte) (map[string]any, error) {
	document, err := f.decode(configs.Text(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return document, nil
}

// valueAt returns what lies under keys in a decoded document, or nil.
func valueAt(node any, keys ...string) any {
	for _, key := range keys {
		object, _ := node.(map[string]any)
		node = object[key]
	}
	return node
}

func objectAt(node any, keys ...string) map[string]any {
	object, _ := valueAt(node, keys...).(map[string]any)
	return object
}

// stringsAt returns the strings of a list, or the one that stands in its place.
func stringsAt(node any, keys ...string) (texts []string) {
	node = valueAt(node, keys...)
	items, isList := node.([]any)
	if !isList {
		items = []any{node}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// withValue returns a copy of node that has value under keys.
func withValue(node any, keys []string, value any) any {
	if len(keys) == 0 {
		return value
	}
	object := map[string]any{}
	maps.Copy(object, objectAt(node))
	object[keys[0]] = withValue(object[keys[0]], keys[1:], value)
	return object
}
