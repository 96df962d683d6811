package store

import (
	"slices"
	"strings"
	"time"

	"spine/store/event"
)

// Filter selects rows; the zero Filter selects all. A row must satisfy every
// field. The lists before Words hold patterns, of which one must match the
// whole value; * stands for any text. Letter case never matters.
type Filter struct {
	Types      []string
	Sessions   []string
	Servers    []string
	Tools      []string
	Statuses   []string // outcomes
	Users      []string
	Clients    []string
	Effects    []string
	Guards     []string
	Severities []string
	Projects   []string // for the base name, or with a slash for the whole path

	Words    []string  // each must occur in some text of the row
	Security bool      // only security events
	Calls    bool      // one row for each call: its last, which may be a write that never ended
	Since    time.Time // only rows of this time or later
	Before   time.Time // only rows before this time

	Not *Filter // no pattern or word of this one may match; its other fields are not used
}

// lists points at the patterns for each column.
func (f *Filter) lists() [allColumns]*[]string {
	return [allColumns]*[]string{
		colType: &f.Types, colSession: &f.Sessions, colServer: &f.Servers, colTool: &f.Tools, colOutcome: &f.Statuses,
		colUser: &f.Users, colClient: &f.Clients, colEffect: &f.Effects, colGuard: &f.Guards, colSeverity: &f.Severities,
		colProject: &f.Projects,
	}
}

// Match reports whether f selects e. With Calls it selects every row of a call,
// since it cannot know which is the last.
func (f Filter) Match(e *event.Event) bool {
	switch {
	case f.Security && e.Severity == "", f.Calls && e.Type != event.ToolCall && e.Type != event.ToolResponse:
		return false
	case e.Time.Before(f.Since), !f.Before.IsZero() && !e.Time.Before(f.Before):
		return false
	case f.Not != nil && f.Not.matchesAny(e):
		return false
	}
	texts := textsOf(e)
	for column, patterns := range f.lists() {
		if patterns != nil && len(*patterns) > 0 && !matchColumn(column, *patterns, *texts[column]) {
			return false
		}
	}
	return !slices.ContainsFunc(f.Words, func(word string) bool { return !hasWord(e, word) })
}

func (f *Filter) matchesAny(e *event.Event) bool {
	texts := textsOf(e)
	for column, patterns := range f.lists() {
		if patterns != nil && matchColumn(column, *patterns, *texts[column]) {
			return true
		}
	}
	return slices.ContainsFunc(f.Words, func(word string) bool { return hasWord(e, word) })
}

func matchColumn(column int, patterns []string, value string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if forBaseName(column, pattern) {
			return matchPattern(pattern, event.ProjectName(value))
		}
		return matchPattern(pattern, value)
	})
}

func forBaseName(column int, pattern string) bool {
	return column == colProject && !strings.ContainsAny(pattern, `/\`)
}

func hasWord(e *event.Event, word string) bool {
	word = strings.ToLower(word)
	for text := range searchedTexts(e) {
		if strings.Contains(strings.ToLower(text), word) {
			return true
		}
	}
	return false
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
