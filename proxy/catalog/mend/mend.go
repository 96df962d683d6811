// Package mend makes the items of a server's lists valid. The official clients
// reject a whole list for one bad item, and through spine that list holds every
// server's. A valid item is returned as it is, byte for byte; an error says why
// an item cannot be mended without changing what it means.
package mend

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"spine/proxy/wire"
)

var errNoName = errors.New("it has no name")

// Prompt mends a prompt.
func Prompt(item []byte) ([]byte, error) {
	if !hasText(item, "name") {
		return nil, errNoName
	}
	arguments := wire.Get(item, "arguments")
	if !wire.IsAbsent(arguments) && !wire.IsArray(arguments) && !isEmptyObject(arguments) {
		return nil, errors.New("its arguments are not a list")
	}
	for argument := range wire.Elements(arguments) {
		if !hasText(promptArgument(argument), "name") {
			return nil, errors.New("one of its arguments has no name")
		}
	}
	return members(item, func(key string, value []byte) []byte {
		if key == "arguments" {
			return elements(value, promptArgument)
		}
		return common(key, value)
	}), nil
}

func promptArgument(argument []byte) []byte {
	if wire.IsString(argument) {
		return wire.Set(nil, "name", argument)
	}
	return members(argument, func(key string, value []byte) []byte {
		if key == "required" {
			return boolean(value)
		}
		return common(key, value)
	})
}

// Resource mends a resource or a template, whose address is under uriKey.
func Resource(item []byte, uriKey string) ([]byte, error) {
	if !hasText(item, uriKey) {
		return nil, fmt.Errorf("it has no %s", uriKey)
	}
	if wire.IsAbsent(wire.Get(item, "name")) {
		item = wire.Set(item, "name", wire.Get(item, uriKey))
	}
	return members(item, func(key string, value []byte) []byte {
		switch key {
		case "name", "mimeType":
			return text(value)
		case "size":
			return integer(value)
		case "annotations":
			return members(value, resourceAnnotation)
		}
		return common(key, value)
	}), nil
}

func resourceAnnotation(key string, value []byte) []byte {
	switch key {
	case "audience":
		return elements(list(value), func(role []byte) []byte { return oneOf(role, "user", "assistant") })
	case "priority":
		priority, err := strconv.ParseFloat(string(value), 64)
		return keepIf(err == nil && priority >= 0 && priority <= 1, value)
	case "lastModified":
		_, err := time.Parse(time.RFC3339, wire.Text(value))
		return keepIf(err == nil, value)
	}
	return value
}

// common mends the members that every kind of item may have.
func common(key string, value []byte) []byte {
	switch key {
	case "title", "description":
		return text(value)
	case "icons":
		return elements(list(value), icon)
	case "_meta":
		return keepIf(wire.IsObject(value), value)
	}
	return value
}

func icon(value []byte) []byte {
	if wire.IsString(value) {
		return wire.Set(nil, "src", value)
	}
	return members(keepIf(hasText(value, "src"), value), func(key string, value []byte) []byte {
		switch key {
		case "mimeType":
			return text(value)
		case "sizes":
			return elements(list(value), text)
		case "theme":
			return oneOf(value, "light", "dark")
		}
		return value
	})
}

// Each function below returns the valid form of a value, or nil to leave it out.

func members(object []byte, fix func(key string, value []byte) []byte) []byte {
	if !wire.IsObject(object) {
		return nil
	}
	var kept [][2][]byte
	changed := false
	for key, value := range wire.Members(object) {
		fixed := fix(key, value)
		changed = changed || !bytes.Equal(fixed, value)
		if fixed != nil {
			kept = append(kept, [2][]byte{[]byte(key), fixed})
		}
	}
	if !changed {
		return object
	}
	pairs := make([][]byte, len(kept))
	for i, pair := range kept {
		pairs[i] = slices.Concat(wire.Quote(string(pair[0])), []byte(":"), pair[1])
	}
	return slices.Concat([]byte("{"), bytes.Join(pairs, []byte(",")), []byte("}"))
}

func elements(array []byte, fix func(value []byte) []byte) []byte {
	if !wire.IsArray(array) {
		return nil
	}
	var kept [][]byte
	changed := false
	for value := range wire.Elements(array) {
		fixed := fix(value)
		changed = changed || !bytes.Equal(fixed, value)
		if fixed != nil {
			kept = append(kept, fixed)
		}
	}
	if !changed {
		return array
	}
	return wire.Array(kept...)
}

// list takes a lone value for a list of one.
func list(value []byte) []byte {
	if wire.IsArray(value) || wire.IsAbsent(value) {
		return value
	}
	return wire.Array(value)
}

func text(value []byte) []byte {
	switch {
	case wire.IsString(value):
		return value
	case wire.IsAbsent(value):
		return nil
	}
	return wire.Quote(string(value))
}

func boolean(value []byte) []byte {
	switch strings.ToLower(strings.Trim(string(value), `"`)) {
	case "true", "1":
		return []byte("true")
	case "false", "0":
		return []byte("false")
	}
	return nil
}

func integer(value []byte) []byte {
	number, err := strconv.ParseUint(strings.TrimSuffix(strings.Trim(string(value), `"`), ".0"), 10, 64)
	return keepIf(err == nil, strconv.AppendUint(nil, number, 10))
}

func oneOf(value []byte, words ...string) []byte {
	word := strings.ToLower(wire.Text(value))
	return keepIf(slices.Contains(words, word), wire.Quote(word))
}

func keepIf(valid bool, value []byte) []byte {
	if valid {
		return value
	}
	return nil
}

func hasText(object []byte, key string) bool {
	value := wire.Get(object, key)
	return wire.IsString(value) && len(value) > len(`""`)
}

func isEmptyObject(value []byte) bool { return wire.IsObject(value) && isEmpty(value) }

// isEmpty reports whether a value is {} or [], which some languages cannot tell apart.
func isEmpty(value []byte) bool {
	return (wire.IsObject(value) || wire.IsArray(value)) && len(bytes.TrimSpace(value[1:len(value)-1])) == 0
}
