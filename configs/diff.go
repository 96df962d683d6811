package configs

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Changes describes how next differs from previous, a short line for each
// difference. It is empty if nothing does, and it shows no credential.
func Changes(previous, next *Config) []string {
	return changes("", reflect.ValueOf(*previous), reflect.ValueOf(*next), "")
}

func changes(key string, was, now reflect.Value, tag reflect.StructTag) (lines []string) {
	if reflect.DeepEqual(was.Interface(), now.Interface()) {
		return nil
	}
	switch kind := was.Kind(); {
	case kind == reflect.Pointer && !was.IsNil() && !now.IsNil():
		return changes(key, was.Elem(), now.Elem(), tag)
	case kind == reflect.Pointer && now.IsNil():
		return []string{key + " removed"}
	case kind == reflect.Pointer && now.Elem().Kind() == reflect.Bool:
		return []string{key + ": unset → " + literal(now)}
	case kind == reflect.Pointer:
		return []string{key + " added"}
	case kind == reflect.Struct:
		for name, field := range keys(was.Type()) {
			lines = append(lines, changes(join(key, name), was.FieldByIndex(field.Index), now.FieldByIndex(field.Index), field.Tag)...)
		}
		return lines
	case key == "servers" || key == "clients":
		return entryChanges(key, was, now)
	case key == "security.tools":
		return ruleChanges(literals(was), literals(now))
	case kind == reflect.String || kind == reflect.Slice || kind == reflect.Map:
		if tag.Get("in") == "" && tag.Get("is") == "" { // free text may hold a credential
			return []string{key + " changed"}
		}
	}
	return []string{fmt.Sprintf("%s: %s → %s", key, literal(was), literal(now))}
}

// entryChanges pairs the entries of two lists by name.
func entryChanges(key string, was, now reflect.Value) (lines []string) {
	before := map[string]reflect.Value{}
	for _, entry := range was.Seq2() {
		before[entry.FieldByName("Name").String()] = entry
	}
	for _, entry := range now.Seq2() {
		name := entry.FieldByName("Name").String()
		if old, ok := before[name]; ok {
			lines = append(lines, changes(join(key, name), old, entry, "")...)
		} else {
			lines = append(lines, join(key, name)+" added")
		}
		delete(before, name)
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		lines = append(lines, join(key, name)+" removed")
	}
	return orReordered(key, lines)
}

func literals(list reflect.Value) (texts []string) {
	for _, entry := range list.Seq2() {
		texts = append(texts, literal(entry))
	}
	return texts
}

func ruleChanges(was, now []string) (lines []string) {
	missing := func(rules, from []string, verb string) {
		from = slices.Sorted(slices.Values(from))
		for _, rule := range rules {
			if _, found := slices.BinarySearch(from, rule); !found {
				lines = append(lines, fmt.Sprintf("security.tools: %s %s", verb, rule))
			}
		}
	}
	missing(was, now, "removed")
	missing(now, was, "added")
	return orReordered("security.tools", lines)
}

func orReordered(key string, lines []string) []string {
	if lines == nil {
		return []string{key + " reordered"}
	}
	return lines
}
