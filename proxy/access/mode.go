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
	actionKeys = " command subCommand subcommand operation action mode method "
	// forceKeys make a git tool discard work.
	forceKeys = " force amend "
)

// mode is what arguments such as dryRun or action make of a call. Its zero
// fields leave the tool as it is.
type mode struct {
	effect call.Effect
	reason string
	op     call.Op // the most that the call does to a file
}

// isSwitch reports whether a parameter may choose a mode, in a tool with these words in its name.
func (t *tool) isSwitch(key string, words []string) bool {
	switch {
	case call.Among(key, forceKeys):
		return slices.Contains(words, "git") && t.git == ""
	case key == "method": // that of a request which the tool only stores is none
		return !call.AnyAmong(words, " create add ")
	}
	return call.Among(key, dryRunKeys+actionKeys)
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
	if t.declared["pipeline"] && writesOutput(args) {
		return modeFor(call.Destructive, "its pipeline writes a collection")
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

func (t *tool) guessMode(args []byte) (guess mode) {
	for _, key := range t.switches {
		value := argument(args, key)
		switch {
		case call.Among(key, dryRunKeys):
			if wire.IsTrue(wire.Get(args, key)) {
				return modeFor(call.Read, key+" is true")
			}
		case call.Among(key, forceKeys):
			if value == "true" {
				guess = modeFor(call.Destructive, key+" is true")
			}
		case call.Among(value, " view read ") && t.editor:
			return mode{call.Read, key + " is " + value, call.OpRead}
		case key != "command" && len(value) < 64 && call.AnyAmong(call.Words(value), removeWords+"destroy purge drop clear prune replace overwrite "):
			guess = modeFor(call.Destructive, fmt.Sprintf("%s is %q", key, value))
		case guess.effect != "":
		case key == t.verbKey && call.Among(value, " list get show status history describe logs top view read "):
			guess = modeFor(call.Read, key+" is "+value)
		case call.Among(value, " view read "):
			guess.op = call.OpRead
		}
	}
	return guess
}

// writesOutput reports whether an aggregation pipeline, as MongoDB has them, stores its result.
func writesOutput(args []byte) bool {
	for stage := range wire.Elements(wire.Get(args, "pipeline")) {
		if wire.Get(stage, "$out") != nil || wire.Get(stage, "$merge") != nil {
			return true
		}
	}
	return false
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
