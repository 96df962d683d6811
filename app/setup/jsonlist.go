package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"spine/configs"
)

// addToList appends the values that a list of a JSON file lacks, and returns those.
func addToList(path string, data []byte, keys, values []string) (text []byte, added []string, err error) {
	text, err = editList(path, data, keys, func(array *hujson.Array) {
		for _, value := range values {
			if !slices.ContainsFunc(array.Elements, isOneOf(value)) {
				array.Elements = append(array.Elements, hujson.Value{BeforeExtra: spaceBeforeNext(array), Value: hujson.String(value)})
				added = append(added, value)
			}
		}
	})
	if err == nil && added == nil {
		return data, nil, nil
	}
	return text, added, err
}

// removeFromList takes values out of a list of a JSON file.
func removeFromList(path string, data []byte, keys, values []string) ([]byte, error) {
	removed := false
	text, err := editList(path, data, keys, func(array *hujson.Array) {
		for i, element := range slices.Backward(array.Elements) {
			if isOneOf(values...)(element) {
				deleteElement(array, i)
				removed = true
			}
		}
	})
	if errors.Is(err, errNoList) || err == nil && !removed {
		return data, nil
	}
	return text, err
}

func isOneOf(texts ...string) func(hujson.Value) bool {
	return func(element hujson.Value) bool {
		literal, ok := element.Value.(hujson.Literal)
		return ok && slices.Contains(texts, literal.String())
	}
}

func deleteElement(array *hujson.Array, i int) {
	array.Elements = slices.Delete(array.Elements, i, i+1)
	if last := len(array.Elements) - 1; last >= 0 && len(bytes.TrimSpace(array.Elements[last].AfterExtra)) == 0 {
		array.Elements[last].AfterExtra = nil // or a comma would follow
	}
}

var errNoList = errors.New("must be a list")

// editList makes the list under keys if it is missing.
func editList(path string, data []byte, keys []string, edit func(*hujson.Array)) ([]byte, error) {
	text, restore := unixLines(orEmptyObject(configs.Text(data)))
	_, root := ensure(text, parseJSON(text), keys, "[]")
	value := locate(root, keys)
	if !isKind(value, '[') {
		_, invalid := decodeDocument(jsonFormat{}, path, data)
		return nil, cmp.Or(invalid, fmt.Errorf("%s: %s %w", path, strings.Join(keys, "."), errNoList))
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
