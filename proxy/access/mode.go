package access

import (
	"fmt"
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
	for _, key := range t.switches {
		if ambiguous(args, key) {
			return modeFor(call.Destructive, "it gives "+key+" in more than one way")
		}
	}
	if t.evaluates && inspectsPage(args) {
		return modeFor(call.Read, "its script only reads the page")
	}
	if t.cases == nil {
		return t.guessMode(args)
	}
	for _, entry := range t.cases {
		var matched []string
		for key, want := range entry.When {
			if argument(args, key) == want {
				matched = append(matched, key+" is "+want)
			}
		}
		if len(matched) == len(entry.When) {
			slices.Sort(matched)
			return modeFor(call.Effect(entry.Effect), strings.Join(matched, " and "))
		}
	}
	return mode{}
}

func (t *tool) guessMode(args []byte) mode {
	for _, key := range t.switches {
		value := argument(args, key)
		switch {
		case call.Among(key, dryRunKeys):
			if wire.IsTrue(wire.Get(args, key)) {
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

// argument returns a member of args as text.
func argument(args []byte, key string) string {
	value := wire.Get(args, key)
	if wire.IsString(value) {
		return wire.Text(value)
	}
	return string(value)
}

// ambiguous reports whether args has key twice, or in another letter case.
// Servers differ in what they make of that.
func ambiguous(args []byte, key string) bool {
	seen := false
	for name := range wire.Members(args) {
		if strings.EqualFold(name, key) {
			if seen || name != key {
				return true
			}
			seen = true
		}
	}
	return false
}
