package proxy

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/wire"
	"spine/store/event"
)

const (
	instructionsTool = "spine_instructions"
	shortenedNotice  = "Instructions that end in " + cutMark + " are shortened. Before you use such a server, read the rest with " + instructionsTool + "."
	cutMark          = "[…]"
	separator        = "\n\n"
)

// section is one server's instructions, scanned and masked.
type section struct{ server, heading, text string }

// sections returns the instructions of the servers that a session may use, with
// headings where there are several servers.
func (p *Proxy) sections(as *call.Session) (sections []section) {
	servers := p.pool.Servers()
	for _, server := range servers {
		listed := server.Catalog()
		if listed == nil || listed.Instructions == "" || !catalog.Sees(p.Config(), as, server.Name) {
			continue
		}
		s := section{server: server.Name, text: wire.Text(p.scrub(p.scanListed(server.Name, nil, wire.Quote(listed.Instructions))))}
		if len(servers) > 1 {
			s.heading = "## " + server.Name + "\n"
		}
		if s.text != "" {
			sections = append(sections, s)
		}
	}
	return sections
}

func joinSections(sections []section) string {
	parts := make([]string, len(sections))
	for i, s := range sections {
		parts[i] = s.heading + s.text
	}
	return strings.Join(parts, separator)
}

// instructions returns what the model is told, within what its client keeps.
func (p *Proxy) instructions(s *call.Session) string {
	return fitSections(p.sections(s), s.Program.Instructions)
}

// shortensInstructions reports whether a session's model needs spine_instructions.
func (p *Proxy) shortensInstructions(s *call.Session) bool {
	return s.Program.Instructions > 0 && !fits(p.sections(s), s.Program.Instructions)
}

func fits(sections []section, limit int) bool {
	return limit == 0 || utf8.RuneCountInString(joinSections(sections)) <= limit
}

// fitSections gives each section an equal share of limit. What a short one leaves
// goes to the others.
func fitSections(sections []section, limit int) string {
	if fits(sections, limit) {
		return joinSections(sections)
	}
	room := limit - utf8.RuneCountInString(shortenedNotice)
	shortestFirst := make([]*section, len(sections))
	for i, s := range sections {
		room -= utf8.RuneCountInString(separator + s.heading)
		shortestFirst[i] = &sections[i]
	}
	slices.SortStableFunc(shortestFirst, func(a, b *section) int { return utf8.RuneCountInString(a.text) - utf8.RuneCountInString(b.text) })
	for i, s := range shortestFirst {
		s.text = cut(s.text, room/(len(sections)-i))
		room -= utf8.RuneCountInString(s.text)
	}
	text := []rune(shortenedNotice + separator + joinSections(sections))
	return string(text[:min(len(text), limit)]) // the headings alone may be too many
}

// cut shortens text to length characters, between words where it can.
func cut(text string, length int) string {
	runes := []rune(text)
	if len(runes) <= length {
		return text
	}
	kept := string(runes[:max(0, length-utf8.RuneCountInString(cutMark))])
	if space := strings.LastIndexAny(kept, " \n"); space > len(kept)*3/4 {
		kept = kept[:space+1]
	}
	return kept + cutMark
}

func (p *Proxy) newInstructionsTool() *call.Tool {
	return call.MetaTool(`{"name":"`+instructionsTool+`","description":"Read the full instructions of a server, or of all.",`+
		`"inputSchema":{"type":"object","properties":{"server":{"type":"string"}}},"annotations":{"readOnlyHint":true}}`, p.readInstructions)
}

func (p *Proxy) readInstructions(_ context.Context, c *call.Call) *call.Result {
	sections, name := p.sections(c.Session), wire.Text(wire.Get(c.Args, "server"))
	if name == "" {
		return call.Text(joinSections(sections))
	}
	i := slices.IndexFunc(sections, func(s section) bool { return s.server == name })
	if i < 0 {
		return c.Fail(event.OutcomeError, "No server named %.64q has instructions. Leave out server to read them all.", name)
	}
	return call.Text(sections[i].text)
}
