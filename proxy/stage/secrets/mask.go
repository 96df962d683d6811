package secrets

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/store/event"
)

// kindLiteral is text that only looks like a placeholder. It is masked too, or
// a file that holds it could not be written back.
const kindLiteral = "text in the form of a placeholder"

func (s *Stage) mask(c *call.Call, result *call.Result) {
	rules := s.scanner.Rules()
	if s.used.Load() {
		rules = call.State[sessionSecrets](c.Session).rules(rules)
	}
	found := rules.Result(result)
	if len(found.Secrets)+len(found.Placeholders) == 0 {
		return
	}
	s.used.Store(true)
	k, payload := call.State[sessionSecrets](c.Session), scan.Payload(result)
	spans, known := secretsOf(c, *payload, found)
	if k.watch(known) { // a new secret may stand a second time, with no name beside it
		spans, known = secretsOf(c, *payload, k.rules(s.scanner.Rules()).Result(result))
	}
	if len(spans) == 0 {
		return
	}

	source, origins := describe(c), originsOf(c)
	kinds, escapable, news := map[string]bool{}, map[string]bool{}, false
	*payload = scan.Replace(*payload, spans, func(scan.Secret) string {
		secret := known[0]
		known = known[1:]
		placeholder, first := k.keep(secret, source, origins)
		if secret.Kind != kindLiteral {
			kinds[secret.Kind], news = true, news || first
		}
		if escape(secret.Value) != secret.Value {
			escapable[placeholder] = true
		}
		return placeholder
	})
	if len(escapable) > 0 {
		for literal := range wire.Strings(*payload) {
			eachDepth(wire.Text((*payload)[literal.Start:literal.End]), 0, func(placeholder string, depth int) {
				if escapable[placeholder] {
					k.sawAtDepth(placeholder, depth)
				}
			})
		}
	}

	note := event.Note{Guard: guard, Message: fmt.Sprintf("masked in the result: %s", strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))}
	if len(kinds) == 0 {
		note.Message += kindLiteral
	}
	if news { // one alert for each secret, however often it is read
		note.Event, note.Severity = event.SecretDetected, event.SeverityMedium
	}
	c.Note(note)
}

// secretsOf returns the spans to mask, and what each holds.
func secretsOf(c *call.Call, payload []byte, found scan.Findings) (spans []scan.Secret, known []scan.Known) {
	all := slices.Clone(found.Secrets)
	for _, span := range found.Placeholders {
		all = append(all, scan.Secret{Span: span, Kind: kindLiteral})
	}
	schema := wire.Get(c.Tool.Definition, "outputSchema")
	for _, secret := range scan.Merge(all) {
		// What the schema itself spells out, as in an enum, is public, and must stay.
		if value := secret.Text(payload); schema == nil || !bytes.Contains(schema, wire.Quote(value)) {
			spans, known = append(spans, secret), append(known, scan.Known{Value: value, Kind: secret.Kind})
		}
	}
	return spans, known
}
