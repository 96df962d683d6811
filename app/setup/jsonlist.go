package setup

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"spine/configs"
)

// addToList appends the values that a list of a JSON file lacks, and returns those.
func addToList(path string, data []byte, keys, values []string) (text []byte, added []string, err error) {
	document, err := decodeDocument(jsonFormat{}, path, data)
	if err != nil {
		return nil, nil, err
	}
	added = slices.DeleteFunc(slices.Clone(values), among(stringsAt(document, keys...)))
	if len(added) == 0 {
		return data, nil, nil
	}
	text, err = editList(path, data, keys, func(array *hujson.Array) {
		for _, value := range added {
			array.Elements = append(array.Elements, hujson.Value{BeforeExtra: spaceBeforeNext(array), Value: hujson.String(value)})
		}
	})
	return text, added, err
}

// removeFromList takes values out of a list of a JSON file.
func removeFromList(path string, data []byte, keys, values []string) ([]byte, error) {
	document, err := decodeDocument(jsonFormat{}, path, data)
	if err != nil || !slices.ContainsFunc(stringsAt(document, keys...), among(values)) {
		return data, err
	}
	return editList(path, data, keys, func(array *hujson.Array) {
		for i, element := range slices.Backward(array.Elements) {
			literal, ok := element.Value.(hujson.Literal)
			if ok && slices.Contains(values, literal.String()) {
				deleteElement(array, i)
			}
		}
	})
}

func deleteElement(array *hujson.Array, i int) {
	array.Elements = slices.Delete(array.Elements, i, i+1)
	if last := len(array.Elements) - 1; last >= 0 && len(bytes.TrimSpace(array.Elements[last].AfterExtra)) == 0 {
		array.Elements[last].AfterExtra = nil // or a comma would follow
	}
}

func editList(path string, data []byte, keys []string, edit func(*hujson.Array)) ([]byte, error) {
	text, restore := unixLines(configs.Text(data))
	root, value := locate(ensure(text, keys, "[]"), keys)
	if value == nil || value.Value.Kind() != '[' {
		return nil, fmt.Errorf("%s: %s must be a list", path, strings.Join(keys, "."))
	}
	edit(value.Value.(*hujson.Array))
	return restore(bytes.TrimSuffix(root.Pack(), []byte("\n"))), nil
}

// spaceBeforeNext lays a new element out like the last one.
func spaceBeforeNext(array *hujson.Array) hujson.Extra {
	if len(array.Elements) == 0 {
		return nil
	}
	space := array.Elements[len(array.Elements)-1].BeforeExtra
	if line := bytes.LastIndexByte(space, '\n'); line >= 0 && len(bytes.TrimSpace(space[line:])) == 0 {
		return space[line:]
	}
	return hujson.Extra(" ")
}
