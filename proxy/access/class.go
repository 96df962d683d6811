package access

import (
	"fmt"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// Classify gives t its class: by its rule, which may be nil, then by t.Profile,
// then by its annotations, then by the verbs in its name. A tool that fits none
// is a write.
func Classify(t *call.Tool, rule *configs.Rule) {
	t.Effect, t.Source, t.Reason = classify(t, rule)
}

func classify(t *call.Tool, rule *configs.Rule) (call.Effect, call.Source, string) {
	if rule != nil && rule.Effect != "" {
		return call.Effect(rule.Effect), call.SourceRule, fmt.Sprintf("the rule %q", rule.Pattern)
	}
	if entry, cases := t.Profile.Tool(t.Name); entry != nil {
		reason := "the profile " + t.Profile.Name
		for _, use := range entry.Arguments {
			if call.Among(use, " write shell sql patch ") {
				cases = append(cases, entry)
			}
		}
		if len(cases) > 0 {
			reason += "; each call is judged by its arguments"
		}
		return call.Effect(entry.Effect), call.SourceProfile, reason
	}
	annotations := wire.Get(t.Definition, "annotations")
	readOnly, destructive := string(wire.Get(annotations, "readOnlyHint")), string(wire.Get(annotations, "destructiveHint"))
	switch {
	case readOnly == "true":
		return call.Read, call.SourceAnnotations, "readOnlyHint is true"
	case destructive == "true":
		return call.Destructive, call.SourceAnnotations, "destructiveHint is true"
	}
	// A hint that is false rules out one class, and the name picks among the rest.
	effect, word := byName(t.Name)
	switch {
	case destructive == "false" && (readOnly == "false" || effect != call.Read):
		return call.Write, call.SourceAnnotations, "destructiveHint is false"
	case readOnly == "false" && effect != call.Destructive:
		return call.Write, call.SourceAnnotations, "readOnlyHint is false"
	case word == "":
		return effect, call.SourceName, "no annotation and no known verb"
	}
	return effect, call.SourceName, fmt.Sprintf("%q in its name", word)
}
