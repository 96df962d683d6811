package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// The parameters that choose what a tool with no profile does.
const (
	dryRunKeys = " dryRun dry_run "
	actionKeys = " command operation action "
)

// mode is what arguments such as dryRun or action make of a call. Its zero
// fields leave the tool as it is.
type mode struct {
	effect call.Effect
	reason string
	op     call.Op // the most that the call does to a file
}

func (t *tool) modeOf(args []byte) mode {
	for _, entry := range t.cases {
		var matched []string
		for _, key := range slices.Sorted(maps.Keys(entry.When)) {
			if want := entry.When[key]; argument(args, key) == want {
				matched = append(matched, key+" is "+want)
			}
		}
		if len(matched) == len(entry.When) {
			return modeFor(call.Effect(entry.Effect), strings.Join(matched, " and "))
		}
	}
	for _, key := range t.switches {
		value := argument(args, key)
		switch {
		case call.Among(key, dryRunKeys):
			if wire.IsTrue(wire.Get(args, key)) && value == "true" {
				return modeFor(call.Read, key+" is true")
			}
		case call.Among(value, " view read ") && t.editor:
			return mode{call.Read, key + " is " + value, call.OpRead}
		case call.Among(value, " view read "):
			return mode{op: call.OpRead}
		case t.op.Changes() && key != "command" && len(value) < 64 && call.AnyAmong(call.Words(value), removeWords+"destroy purge "):
			return modeFor(call.Destructive, fmt.Sprintf("%s is %q", key, value))
		}
	}
	return mode{}
}

func modeFor(effect call.Effect, reason string) mode {
	m := mode{effect: effect, reason: reason}
	switch effect {
	case call.Read:
		m.op = call.OpUse
	case call.Write:
		m.op = call.OpEdit
	}
	return m
}

// argument returns a member of args as text. One that comes twice, in any
// letter case, counts as missing: servers differ in which they take.
func argument(args []byte, key string) (text string) {
	seen := false
	for name, value := range wire.Members(args) {
		switch {
		case !strings.EqualFold(name, key):
		case seen || name != key:
			return ""
		case wire.IsString(value):
			text, seen = wire.Text(value), true
		default:
			text, seen = string(value), true
		}
	}
	return text
}
