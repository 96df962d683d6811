// Package effect classes a tool as read, write or destructive. Approval, the
// trail, the cache and the state guard all go by its answer. It keeps no state.
package effect

import (
	"fmt"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// Of classes a tool by its rule, which may be nil, then by its annotations,
// then by the verbs in its name. A tool that fits none is a write.
func Of(rule *configs.Rule, name string, definition []byte) (effect call.Effect, reason string) {
	if rule != nil && rule.Effect != "" {
		return call.Effect(rule.Effect), fmt.Sprintf("the rule %q", rule.Pattern)
	}
	annotations := wire.Get(definition, "annotations")
	readOnly, destructive := string(wire.Get(annotations, "readOnlyHint")), string(wire.Get(annotations, "destructiveHint"))
	switch {
	case readOnly == "true":
		return call.Read, "readOnlyHint is true"
	case destructive == "true":
		return call.Destructive, "destructiveHint is true"
	}
	// A hint that is false rules out one class, and the name picks among the rest.
	effect, word := byName(name)
	switch {
	case destructive == "false" && (readOnly == "false" || effect != call.Read):
		return call.Write, "destructiveHint is false"
	case readOnly == "false" && effect != call.Destructive:
		return call.Write, "readOnlyHint is false"
	case word == "":
		return effect, "no annotation and no known verb"
	}
	return effect, fmt.Sprintf("%q in its name", word)
}
