package store

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"spine/store/event"
)

// condition is SQL that holds for one column of every row that matches, and
// perhaps of a few more: engines fold letter case each in their own way, so
// Match has the last word.
type condition struct {
	column int
	sql    string // with @ for the column
	args   []any
}

func (c condition) on(name string) string { return "(" + strings.ReplaceAll(c.sql, "@", name) + ")" }

// conditions returns those on indexed columns.
func (f *Filter) conditions(like string) (all []condition) {
	for column, patterns := range f.patterns() {
		if len(patterns) == 0 {
			continue
		}
		c := condition{column: column, sql: strings.Repeat(" OR @ "+like+" ?", len(patterns))[len(" OR "):]}
		for _, pattern := range patterns {
			c.args = append(c.args, strings.ReplaceAll(likePattern(pattern), "*", "%"))
		}
		all = append(all, c)
	}
	if f.Security {
		all = append(all, condition{colSeverity, "@ <> ''", nil})
	}
	if f.Calls {
		all = append(all, condition{colType, "@ IN (?, ?)", []any{event.ToolCall, event.ToolResponse}})
	}
	if !f.Since.IsZero() {
		all = append(all, condition{colTime, "@ >= ?", []any{formatTime(f.Since)[:hourLength]}})
	}
	return all
}

// where returns the SQL for all of f, each part after an AND.
func (f *Filter) where(like string) (sql string, args []any) {
	for _, c := range f.conditions(like) {
		sql, args = sql+" AND "+c.on(columnNames[c.column]), append(args, c.args...)
	}
	if !f.Since.IsZero() {
		sql, args = sql+" AND time >= ?", append(args, formatTime(f.Since))
	}
	for _, word := range f.Words {
		sql += " AND (notes <> '' OR " + strings.Join(columnNames[colType:colNotes], " || ") + " " + like + " ?)"
		args = append(args, "%"+likePattern(word)+"%")
	}
	return sql, args
}

// likePattern puts LIKE's "any character" for those that engines treat differently.
func likePattern(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\\' || r == '%' || r == 0 || r >= utf8.RuneSelf && (unicode.SimpleFold(r) != r || unicode.ToLower(r) != r) {
			return '_'
		}
		return r
	}, text)
}
