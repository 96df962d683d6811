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
	"spine/store/event"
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
	spans, k := s.scanner.Rules().Secrets(value).Placeholders, call.State[sessionSecrets](c.Session)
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
		if slices.ContainsFunc(c.Access.Paths(), func(path string) bool { return strings.Contains(path, u.placeholder) }) {
			return fmt.Sprintf("%s stands for a secret, and cannot be part of a path. Ask the user to handle this file.", u.placeholder)
		}
	}
	return ""
}

// maxNamed is how many secrets one reason names.
const maxNamed = 10

// holds gives a reason for each way that secrets would go from their origin.
func holds(c *call.Call, uses []use) (held []call.Hold) {
	type way struct{ source, place string }
	var ways []way
	secrets, judged, to := map[way][]string{}, map[[2]string]bool{}, destinationOf(c)
	for _, u := range uses {
		key := [2]string{u.placeholder, u.name}
		if judged[key] || u.secret.kind == kindLiteral {
			continue
		}
		judged[key] = true
		if to.isOriginOf(&u) {
			continue
		}
		w := way{u.secret.source, u.place()}
		if secrets[w] == nil {
			ways = append(ways, w)
		}
		secrets[w] = append(secrets[w], fmt.Sprintf("%s (%s)", u.placeholder, u.secret.kind))
	}
	for _, w := range ways {
		names := secrets[w]
		if len(names) > maxNamed {
			names = append(names[:maxNamed], fmt.Sprintf("%d more", len(names)-maxNamed))
		}
		held = append(held, call.Hold{Guard: guard, Reason: fmt.Sprintf(
			"the secret %s, from %s, would go to %s, in %s", strings.Join(names, " and "), w.source, describe(c), w.place)})
	}
	return held
}

// restored passes a call on with its secrets, and takes them out of it again.
func restored(ctx context.Context, c *call.Call, uses []use, next call.Handler) *call.Result {
	args, target := c.Args, c.Target
	defer func() { c.Args, c.Target = args, target }()

	var names []string
	s := speller{c.Access.Paths(), files{}, map[*byte]argument{}}
	splice := func(value []byte, inURI bool) (out []byte) {
		at := 0
		for _, u := range uses {
			if u.inURI == inURI {
				out, at = append(append(out, value[at:u.Start]...), s.spelling(&u)...), u.End
				names = append(names, u.placeholder)
			}
		}
		return append(out, value[at:]...)
	}
	c.Args, c.Target = splice(args, false), wire.Text(splice(wire.Quote(target), true))
	slices.Sort(names)
	c.Note(event.Note{Guard: guard, Message: fmt.Sprintf("restored %.400s", strings.Join(slices.Compact(names), ", "))})
	return next(ctx, c)
}
