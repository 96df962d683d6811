package webhook

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"spine/proxy/wire"
	"spine/store/event"
)

const (
	source        = "spine"
	eventSecurity = "security"

	// A whole message stays inside Slack's 3,000 characters for a section and
	// Discord's 6,000 for an embed.
	maxDetail = 2000
	maxFact   = 200
)

// eventName is what a hook's events call e, or "" if e is never sent.
func eventName(e *event.Event) string {
	switch e.Type {
	case event.BudgetWarn, event.BudgetExceeded, event.ToolBlocked, event.PolicyDeny,
		event.RateLimited, event.ApprovalPending, event.Latency:
		return e.Type
	}
	if e.Severity != "" {
		return eventSecurity
	}
	return ""
}

// title holds no outside text.
func (a *alert) title() string {
	title := map[string]string{
		event.BudgetWarn:       "Token budget nearly spent",
		event.BudgetExceeded:   "Token budget exceeded",
		event.ToolBlocked:      "Call blocked",
		event.PolicyDeny:       "Call denied by policy",
		event.RateLimited:      "Rate limit reached",
		event.ApprovalPending:  "A call waits for approval",
		event.Latency:          "Slow server",
		event.PathViolation:    "Path refused",
		event.SandboxViolation: "Refused by a sandbox",
		event.SecretDetected:   "Secret detected",
		event.Injection:        "Prompt injection detected",
		event.ToolChanged:      "Tool definition changed",
		event.ToolAudited:      "Audited tool called",
		event.Plugin:           "Plugin failed",
	}[a.Type]
	title = cmp.Or(title, "Security event: "+strings.ReplaceAll(a.Type, "_", " "))
	if a.count > 1 {
		return fmt.Sprintf("%s (%d times)", title, a.count)
	}
	return title
}

func (a *alert) detail() string { return cmp.Or(strings.TrimSpace(a.Message), a.title()) }

func (a *alert) usage() float64 {
	return math.Round(float64(a.Used)/float64(a.Limit)*1e4) / 1e4
}

type fact struct{ name, value string }

func (a *alert) facts() []fact {
	facts := []fact{
		{"Tool", a.Tool}, {"Server", a.Server}, {"Severity", a.Severity},
		{"Client", a.Client}, {"User", a.User}, {"Project", event.ProjectName(a.Project)},
	}
	if a.Limit > 0 {
		facts = append(facts, fact{"Tokens", fmt.Sprintf("%d of %d (%.0f%%)", a.Used, a.Limit, 100*a.usage())})
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return strings.TrimSpace(f.value) == "" })
}

func (a *alert) body(format string) []byte {
	switch format {
	case "slack":
		return wire.Marshal(a.slack())
	case "discord":
		return wire.Marshal(a.discord())
	}
	return wire.Marshal(a.plain())
}

func (a *alert) plain() wire.Object {
	body := wire.Object{
		"event": eventName(&a.Event), "event_type": a.Type, "source": source, "count": a.count,
		"title": a.title(), "detail": fit(a.detail(), maxDetail, nil), "timestamp": a.Time.UTC().Format(time.RFC3339),
	}
	if a.Message != "" {
		body["reason"] = body["detail"]
	}
	for key, value := range map[string]string{
		"tool_name": a.Tool, "server_name": a.Server, "severity": a.Severity,
		"session_id": a.Session, "client": a.Client, "user": a.User, "project": a.Project,
	} {
		if value != "" {
			body[key] = fit(value, maxFact, nil)
		}
	}
	if a.Limit > 0 {
		body["tokens_used"], body["tokens_limit"], body["usage_pct"] = a.Used, a.Limit, a.usage()
	}
	return body
}

// slack puts outside text into plain_text objects, where it has no markup.
func (a *alert) slack() wire.Object {
	entities := map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}
	text := func(text string, limit int) wire.Object {
		return wire.Object{"type": "plain_text", "text": fit(text, limit, entities), "emoji": false}
	}
	section := wire.Object{"type": "section", "text": text(a.detail(), maxDetail)}
	var fields []wire.Object
	for _, f := range a.facts() {
		fields = append(fields, text(f.name+": "+f.value, maxFact))
	}
	if fields != nil {
		section["fields"] = fields
	}
	return wire.Object{
		"text":   source + ": " + a.title(),
		"blocks": []wire.Object{{"type": "header", "text": text(a.title(), 150)}, section},
	}
}

// discord puts outside text into code spans, where it has no markup or links.
func (a *alert) discord() wire.Object {
	fields := []wire.Object{}
	for _, f := range a.facts() {
		value := fit(f.value, maxFact, map[rune]string{'`': "'", '\n': " "})
		fields = append(fields, wire.Object{"name": f.name, "value": "`" + value + "`", "inline": true})
	}
	color := 0xd97706
	if a.Severity == event.SeverityHigh || a.Type == event.BudgetExceeded {
		color = 0xdc2626
	}
	return wire.Object{
		"allowed_mentions": wire.Object{"parse": []string{}},
		"embeds": []wire.Object{{
			"title":       a.title(),
			"description": "```\n" + fit(a.detail(), maxDetail, map[rune]string{'`': "'"}) + "\n```",
			"fields":      fields,
			"color":       color,
			"footer":      wire.Object{"text": source},
			"timestamp":   a.Time.UTC().Format(time.RFC3339),
		}},
	}
}

// fit escapes outside text and cuts it to limit UTF-16 units, never inside an
// escape. A zero-width space breaks each mention, in every format, because
// receivers of plain JSON often pass its text on to a chat.
func fit(text string, limit int, escapes map[rune]string) string {
	const gap = "\u200b"
	text = strings.NewReplacer(
		"<!", "<"+gap+"!", "<@", "<"+gap+"@"+gap,
		"@everyone", "@"+gap+"everyone", "@here", "@"+gap+"here", "@channel", "@"+gap+"channel",
	).Replace(text)
	var out strings.Builder
	for _, char := range text {
		if char != '\n' && char != '\t' && unicode.In(char, unicode.Cc, unicode.Bidi_Control) {
			char = unicode.ReplacementChar
		}
		piece, width := string(char), utf16.RuneLen(char)
		if escape, ok := escapes[char]; ok {
			piece, width = escape, len(escape)
		}
		limit -= width
		if limit < 1 {
			return out.String() + "…"
		}
		out.WriteString(piece)
	}
	return out.String()
}
