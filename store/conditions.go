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

// conditions returns those of f that ask for a value in one column.
func (f *Filter) conditions(like string) (all []condition) {
	for column, patterns := range f.lists() {
		if patterns == nil || len(*patterns) == 0 {
			continue
		}
		c := condition{column: column, sql: strings.Repeat(" OR @ "+like+" ?", len(*patterns))[len(" OR "):]}
		for _, pattern := range *patterns {
			if forBaseName(column, pattern) {
				pattern = "*" + pattern + "*"
			}
			c.args = append(c.args, strings.ReplaceAll(likeAtLeast(pattern), "*", "%"))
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
	if !f.Before.IsZero() {
		all = append(all, condition{colTime, "@ <= ?", []any{formatTime(f.Before)}})
	}
	return all
}

// exclusions returns conditions that leave out rows which f.Not is sure to match.
func (f *Filter) exclusions(like string) (all []condition) {
	if f.Not == nil {
		return nil
	}
	for column, patterns := range f.Not.lists() {
		if patterns == nil {
			continue
		}
		for _, pattern := range *patterns {
			text := strings.ReplaceAll(likeAtMost(pattern), "*", "%")
			if forBaseName(column, pattern) {
				name := strings.Trim(text, "%")
				if strings.Contains(name, "%") {
					continue
				}
				text = "%/" + name
			}
			if strings.Trim(text, "%") == "" { // * matches no empty value
				text = strings.Replace(text, "%", "_%", 1)
			}
			all = append(all, condition{column, "@ NOT " + like + " ? ESCAPE '!'", []any{text}})
		}
	}
	for _, word := range f.Not.Words {
		for _, column := range [...]int{colTool, colArguments, colResult} {
			all = append(all, condition{column, "@ NOT " + like + " ? ESCAPE '!'", []any{"%" + likeAtMost(word) + "%"}})
		}
	}
	return all
}

// where returns the SQL for all of f, each part after an AND.
func (f *Filter) where(db engine) (sql string, args []any) {
	for _, c := range append(f.conditions(db.like()), f.exclusions(db.like())...) {
		name := columnNames[c.column]
		if c.column == colProject {
			name = projectOfRow
		}
		sql += " AND " + c.on(name)
		args = append(args, c.args...)
	}
	if !f.Since.IsZero() {
		sql += " AND time >= ?"
		args = append(args, formatTime(f.Since))
	}
	for _, word := range f.Words {
		texts := strings.Join(columnNames[colType:colNotes], " || ") + " || " + referencedArguments(db)
		sql += " AND (notes <> '' OR " + texts + " " + db.like() + " ?)"
		args = append(args, "%"+likeAtLeast(word)+"%")
	}
	return sql, args
}

// requirements returns what the text index can check of f.
func (f *Filter) requirements() (all []requirement) {
	for _, word := range f.Words {
		all = append(all, requirement{appendGrams(nil, word)})
	}
	for _, column := range [...]int{colEffect, colGuard} {
		var r requirement
		for _, pattern := range *f.lists()[column] {
			var grams []uint64
			for part := range strings.SplitSeq(pattern, "*") {
				grams = appendColumnGrams(grams, column, part)
			}
			r = append(r, grams)
		}
		if r != nil {
			all = append(all, r)
		}
	}
	return all
}

// likeAtLeast puts LIKE's "any character" for those that engines treat differently.
func likeAtLeast(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\\' || r == '%' || r == 0 || r >= utf8.RuneSelf && (unicode.SimpleFold(r) != r || unicode.ToLower(r) != r) {
			return '_'
		}
		return r
	}, text)
}

// likeAtMost escapes LIKE's own signs with an exclamation mark.
func likeAtMost(text string) string {
	return strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(text)
}
