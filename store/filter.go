package store

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"spine/store/event"
)

// Filter selects rows; the zero Filter selects all. A row must satisfy every
// field. The lists before Words hold patterns, of which one must match the
// whole value; * stands for any text. Letter case never matters.
type Filter struct {
	Types    []string
	Sessions []string
	Servers  []string
	Tools    []string
	Statuses []string // outcomes
	Users    []string
	Clients  []string

	Words    []string  // each must occur in some text of the row
	Security bool      // only security events
	Calls    bool      // one row for each call: its last, which may be a write that never ended
	Since    time.Time // only rows of this time or later
}

// maxTerms bounds a filter's terms, and maxTerm the bytes of each.
const (
	maxTerms = 32
	maxTerm  = 1024
)

// ParseFilter reads the filter language: terms such as server:git, tool:read,
// status:error, session:4f2, event:policy, user:ada and client:claude, and free
// text. Double quotes keep spaces, and make a term that begins with them free
// text. Any input is a filter, so it can be applied as it is typed.
func ParseFilter(text string) Filter {
	var f Filter
	quoted := false
	terms := strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == 0 || !quoted && unicode.IsSpace(r)
	})
	for _, term := range terms[:min(len(terms), maxTerms)] {
		term = strings.ToValidUTF8(term[:min(len(term), maxTerm)], "")
		key, value, keyed := strings.Cut(term, ":")
		list, before := f.field(strings.ToLower(key))
		value = unquote(value)
		if !keyed || list == nil {
			if word := unquote(term); word != "" {
				f.Words = append(f.Words, word)
			}
		} else if strings.Contains(value, "*") {
			*list = append(*list, value)
		} else if value != "" {
			*list = append(*list, before+value+"*")
		}
	}
	return f
}

// unquote drops the quotes around text. Others stay, so that JSON can be found.
func unquote(text string) string {
	if inner, ok := strings.CutPrefix(text, `"`); ok && !strings.Contains(strings.TrimSuffix(inner, `"`), `"`) {
		return strings.TrimSuffix(inner, `"`)
	}
	return text
}

// field returns the list that a key fills, and what may precede its value.
func (f *Filter) field(key string) (list *[]string, before string) {
	switch key {
	case "server":
		return &f.Servers, "*"
	case "tool":
		return &f.Tools, "*"
	case "status":
		return &f.Statuses, ""
	case "session":
		return &f.Sessions, ""
	case "event":
		return &f.Types, "*"
	case "user":
		return &f.Users, "*"
	case "client":
		return &f.Clients, "*"
	}
	return nil, ""
}

func (f *Filter) patterns() [indexedColumns][]string {
	return [indexedColumns][]string{
		colType: f.Types, colSession: f.Sessions, colServer: f.Servers, colTool: f.Tools,
		colOutcome: f.Statuses, colUser: f.Users, colClient: f.Clients,
	}
}

// Match reports whether f selects e. With Calls it selects every row of a call,
// since it cannot know which is the last.
func (f Filter) Match(e *event.Event) bool {
	if f.Security && e.Severity == "" || f.Calls && e.Type != event.ToolCall && e.Type != event.ToolResponse || e.Time.Before(f.Since) {
		return false
	}
	texts := textsOf(e)
	for column, patterns := range f.patterns() {
		if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(p string) bool { return matchPattern(p, *texts[column]) }) {
			return false
		}
	}
	for _, word := range f.Words {
		word = strings.ToLower(word)
		has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
		if !slices.ContainsFunc(texts[colType:colNotes], func(text *string) bool { return has(*text) }) &&
			!slices.ContainsFunc(e.Notes, func(n event.Note) bool { return has(n.Guard) || has(n.Message) || has(n.Match) }) {
			return false
		}
	}
	return true
}

func matchPattern(pattern, value string) bool {
	first, pattern, more := strings.Cut(strings.ToLower(pattern), "*")
	value, ok := strings.CutPrefix(strings.ToLower(value), first)
	if !ok || !more || value+first == "" {
		return ok && value == "" && first != ""
	}
	for {
		var part string
		part, pattern, more = strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(value, part)
		}
		_, value, ok = strings.Cut(value, part)
		if !ok {
			return false
		}
	}
}
