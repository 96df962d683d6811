package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"spine/configs"
	"spine/store/event"
)

// maxTerms bounds a filter's terms, and maxTerm the bytes of each.
const (
	maxTerms       = 32
	maxTerm        = 1024
	maxCompletions = 50
)

// filterKey is a key of the filter language.
type filterKey struct {
	name   string
	column int
	before string // "*" if a value matches any part of the column, and not only its start
	values string // to complete, where they are not taken from the trail
}

var filterKeys = [...]filterKey{
	{"client", colClient, "*", ""},
	{"effect", colEffect, "", "read write destructive"},
	{"event", colType, "*", ""},
	{"guard", colGuard, "*", ""},
	{"project", colProject, "*", ""},
	{"server", colServer, "*", ""},
	{"session", colSession, "", ""},
	{"severity", colSeverity, "", "low medium high"},
	{"since", colTime, "", "15m 1h today yesterday 7d 30d"},
	{"status", colOutcome, "", "ok error failed refused held cached cancelled forwarded"},
	{"tool", colTool, "*", ""},
	{"user", colUser, "*", ""},
}

// FilterKeys lists the keys of the filter language.
func FilterKeys() (names []string) {
	for _, key := range filterKeys {
		names = append(names, key.name)
	}
	return names
}

func findKey(name string) (filterKey, bool) {
	for _, key := range filterKeys {
		if strings.EqualFold(key.name, name) {
			return key, true
		}
	}
	return filterKey{}, false
}

// ParseFilter reads the filter language, which docs/audit.md describes. With an
// error it still returns a filter, so that one can be applied as it is typed: an
// unknown key is taken for free text, and a time that cannot be read is left out.
func ParseFilter(text string) (Filter, error) { return ParseFilterAt(text, time.Now()) }

// ParseFilterAt is ParseFilter with times read from now, and in its zone.
func ParseFilterAt(text string, now time.Time) (f Filter, err error) {
	terms := splitTerms(text)
	if len(terms) > maxTerms {
		terms, err = terms[:maxTerms], fmt.Errorf("a filter may have at most %d terms", maxTerms)
	}
	for _, term := range terms {
		err = cmp.Or(err, f.addTerm(strings.ToValidUTF8(term[:min(len(term), maxTerm)], ""), now))
	}
	return f, err
}

func splitTerms(text string) []string {
	quoted := false
	return strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == 0 || !quoted && unicode.IsSpace(r)
	})
}

func (f *Filter) addTerm(term string, now time.Time) error {
	term, negated := strings.CutPrefix(term, "-")
	target, limit := f, &f.Since
	if negated {
		f.Not = cmp.Or(f.Not, &Filter{})
		target, limit = f.Not, &f.Before
	}
	name, value, keyed := strings.Cut(term, ":")
	key, known := findKey(name)
	if !keyed || !known {
		if word := unquote(term); word != "" {
			target.Words = append(target.Words, word)
		}
		if keyed && looksLikeKey(name, value) {
			return fmt.Errorf("unknown filter key %q; did you mean %q? To search for this text, put it in double quotes",
				name, configs.Nearest(name, FilterKeys()))
		}
		return nil
	}
	value, whole := strings.CutPrefix(value, "=")
	value = unquote(value)
	switch list := target.lists()[key.column]; {
	case value == "":
	case key.column == colTime:
		var err error
		*limit, err = parseSince(value, now)
		return err
	case whole, strings.Contains(value, "*"):
		*list = append(*list, value)
	default:
		*list = append(*list, key.before+value+"*")
	}
	return nil
}

// looksLikeKey is false for a URL, a drive, a time, JSON and a path such as std::fs.
func looksLikeKey(name, value string) bool {
	return len(name) > 1 && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' }) &&
		!strings.HasPrefix(value, "//") && !strings.HasPrefix(value, ":")
}

// unquote drops the quotes around text. Others stay, so that JSON can be found.
func unquote(text string) string {
	if inner, ok := strings.CutPrefix(text, `"`); ok && !strings.Contains(strings.TrimSuffix(inner, `"`), `"`) {
		return strings.TrimSuffix(inner, `"`)
	}
	return text
}

// parseSince reads a local day or time, or a length of time before now.
func parseSince(text string, now time.Time) (time.Time, error) {
	lower := strings.ToLower(text)
	if back := slices.Index([]string{"today", "yesterday"}, lower); back >= 0 {
		year, month, day := now.Date()
		return time.Date(year, month, day-back, 0, 0, 0, 0, now.Location()), nil
	}
	for suffix, days := range map[string]int{"d": 1, "w": 7} {
		number, ok := strings.CutSuffix(lower, suffix)
		if count, err := strconv.ParseUint(number, 10, 16); ok && err == nil {
			return now.AddDate(0, 0, -days*int(count)), nil
		}
	}
	if length, err := time.ParseDuration(lower); err == nil && length >= 0 {
		return now.Add(-length), nil
	}
	for _, layout := range [...]string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1)), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("since: cannot be %q; it takes a length such as 15m, 2h or 7d, today, yesterday, or a date such as %s",
		text, now.Format(time.DateOnly))
}

// CompleteFilter returns the ways to finish the last term of a filter, each as
// the whole text: keys, or after a key its values, which mostly come from the trail.
func (s *Store) CompleteFilter(ctx context.Context, text string) (completions []string, err error) {
	terms := splitTerms(text + "x") // after a space, a new term has begun
	term := strings.TrimPrefix(strings.TrimSuffix(terms[len(terms)-1], "x"), "-")
	start := strings.TrimSuffix(text, term)
	name, typed, keyed := strings.Cut(strings.ToLower(term), ":")
	key, known := findKey(name)
	if !keyed {
		for _, key := range FilterKeys() {
			if strings.HasPrefix(key, name) {
				completions = append(completions, start+key+":")
			}
		}
	}
	if !keyed || !known {
		return completions, nil
	}
	values, err := s.valuesOf(ctx, key)
	typed = unquote(typed)
	var inside []string // they come after those that begin with what was typed
	for _, value := range values {
		at := strings.Index(strings.ToLower(value), typed)
		if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r == '"' || !unicode.IsPrint(r) }) {
			continue
		}
		if strings.Contains(value, " ") {
			value = `"` + value + `"`
		}
		if at == 0 {
			completions = append(completions, start+key.name+":"+value)
		} else if at > 0 && key.before != "" {
			inside = append(inside, start+key.name+":"+value)
		}
	}
	completions = append(completions, inside...)
	return completions[:min(len(completions), maxCompletions)], err
}

func (s *Store) valuesOf(ctx context.Context, key filterKey) (values []string, err error) {
	switch {
	case key.values != "":
		return strings.Fields(key.values), nil
	case key.column == colGuard:
		values, err = s.guards(ctx)
	default:
		values, err = s.indexedValues(ctx, key.column)
	}
	if key.column == colProject {
		for i, path := range values {
			values[i] = event.ProjectName(path)
		}
	}
	slices.Sort(values)
	return slices.Compact(values), err
}

func (s *Store) guards(ctx context.Context) (guards []string, err error) {
	tally, err := s.Tally(ctx)
	if err == nil {
		err = tally.extend(ctx, s.trail, tally.LastID+2*unsettledRows)
	}
	for _, group := range tally.Groups {
		guards = append(guards, group.Guard)
	}
	return guards, err
}
