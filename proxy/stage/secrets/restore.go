package secrets

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/store"
)

// use is a placeholder in a call.
type use struct {
	scan.Span
	placeholder string
	secret      *secret // nil if the session does not know it
	inURI       bool    // it is in Call.Target, not in Call.Args
	name        string  // of the nearest member around it; empty in a key
	argument    []byte  // the string that it is in
}

func (u *use) place() string {
	switch {
	case u.inURI:
		return "the URI"
	case u.name == "":
		return "the name of an argument"
	}
	return fmt.Sprintf("the argument %.40q", u.name)
}

func (s *Stage) usesIn(c *call.Call) (uses []use) {
	if mayHoldPlaceholder(c.Args) {
		uses = s.find(c, c.Args, false)
	}
	if strings.Contains(c.Target, scan.PlaceholderPrefix) {
		uses = append(uses, s.find(c, wire.Quote(c.Target), true)...)
	}
	return uses
}

func mayHoldPlaceholder(args []byte) bool {
	return bytes.Contains(args, []byte(scan.PlaceholderPrefix)) || wire.EscapesASCII(args)
}

func (s *Stage) find(c *call.Call, value []byte, inURI bool) (uses []use) {
	spans, k := s.scanner.Rules().Secrets(value).Placeholders, call.State[keeper](c.Session)
	for literal := range wire.Strings(value) {
		for ; len(spans) > 0 && spans[0].Start < literal.End; spans = spans[1:] {
			placeholder := spans[0].Text(value)
			uses = append(uses, use{spans[0], placeholder, k.find(placeholder), inURI, wire.Text(literal.Key), value[literal.Start:literal.End]})
		}
	}
	return uses
}

// refusal says why a call may not go on, if it may not.
func refusal(c *call.Call, uses []use) string {
	if reason := unrestorable(c, uses); reason != "" || c.NeedsApproval {
		return reason
	}
	if held := holds(c, uses); len(held) > 0 {
		return held[0].Reason + ", which needs a person's approval. Make the call again to ask for it."
	}
	return ""
}

// unrestorable says why no approval can let a call go on, if none can.
func unrestorable(c *call.Call, uses []use) string {
	for _, u := range uses {
		if u.secret == nil {
			return fmt.Sprintf("%s stands for a secret that this session does not know, or no longer. Read the file or resource again, and use the placeholder that it then shows.", u.placeholder)
		}
		// The jail has checked the path with the placeholder, not with the secret.
		if slices.ContainsFunc(c.Paths, func(path string) bool { return strings.Contains(path, u.placeholder) }) {
			return fmt.Sprintf("%s stands for a secret, and cannot be part of a path. Ask the user to handle this file.", u.placeholder)
		}
	}
	return ""
}

func holds(c *call.Call, uses []use) (held []call.Hold) {
	to, target, judged := destinationOf(c), describe(c), map[[2]string]bool{}
	for _, u := range uses {
		key := [2]string{u.placeholder, u.name}
		if judged[key] || u.secret.kind == kindLiteral {
			continue
		}
		if judged[key] = true; !to.isOriginOf(&u) {
			held = append(held, call.Hold{Guard: guard, Reason: fmt.Sprintf(
				"the secret %s (%s, from %s) would go to %s, in %s", u.placeholder, u.secret.kind, u.secret.source, target, u.place())})
		}
	}
	return held
}

// restored passes a call on with its secrets, and takes them out of it again.
func restored(ctx context.Context, c *call.Call, uses []use, next call.Handler) *call.Result {
	args, target := c.Args, c.Target
	defer func() { c.Args, c.Target = args, target }()

	type spot struct {
		argument    *byte
		placeholder string
	}
	var names []string
	spellings := map[spot]string{}
	splice := func(value []byte, inURI bool) (out []byte) {
		at := 0
		for _, u := range uses {
			if u.inURI != inURI {
				continue
			}
			here := spot{&u.argument[0], u.placeholder}
			if spellings[here] == "" {
				spellings[here], names = escape(u.spelling(c.Paths)), append(names, u.placeholder)
			}
			out, at = append(append(out, value[at:u.Start]...), spellings[here]...), u.End
		}
		return append(out, value[at:]...)
	}
	c.Args, c.Target = splice(args, false), wire.Text(splice(wire.Quote(target), true))
	slices.Sort(names)
	c.Note(store.Note{Guard: guard, Message: fmt.Sprintf("restored %.400s", strings.Join(slices.Compact(names), ", "))})
	return next(ctx, c)
}
