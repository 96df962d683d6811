package proxy

import (
	"strings"

	"spine/proxy/wire"
	"spine/store/event"
)

// Mask hides the secrets in text, the credentials of the config among them.
func (p *Proxy) Mask(text string) string { return p.scanner.MaskText(text) }

// Learn has a credential masked wherever it appears from now on.
func (p *Proxy) Learn(secret, kind string) { p.scanner.Learn(secret, kind) }

// scrub masks the secrets in JSON on its way to a client, outside the chain.
func (p *Proxy) scrub(value []byte) []byte {
	if !p.Config().Security.ScrubResponses {
		return value
	}
	return p.scanner.Rules().MaskJSON(value)
}

// scanListed applies the injection guard to what a server says outside any
// call: an item of a list, or instructions as a string. It returns nil for
// what is blocked. Each finding is recorded once.
func (p *Proxy) scanListed(server string, names []string, value []byte) []byte {
	verdict := p.injection.Scan(server, names, value)
	for _, note := range verdict.Notes {
		if _, reported := p.flagged.LoadOrStore(server+"\x00"+note.Context, true); !reported {
			p.trail.Record(event.Event{
				Type: event.Injection, Server: server, Tool: strings.Join(names[:min(len(names), 1)], ""),
				Guard: note.Guard, Severity: note.Severity, Message: note.Message, Notes: []event.Note{note},
			})
		}
	}
	switch {
	case verdict.Value == nil || verdict.Notice == "":
		return verdict.Value
	case wire.IsString(verdict.Value):
		return wire.Quote(verdict.Notice + "\n\n" + wire.Text(verdict.Value))
	}
	return wire.Set(verdict.Value, "description", wire.Quote(verdict.Notice+"\n\n"+wire.Text(wire.Get(verdict.Value, "description"))))
}

// safeSnippet makes a piece of a file fit to quote in a notice, or returns "".
func (p *Proxy) safeSnippet(text string) string {
	quoted := wire.Quote(text)
	if len(p.scanner.Rules().Injections(quoted)) > 0 {
		return ""
	}
	return wire.Text(p.scrub(quoted))
}
