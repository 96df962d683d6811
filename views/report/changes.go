package report

import (
	"strings"
	"time"

	"spine/store/changes"
	"spine/store/event"
	"spine/themes"
	"spine/views"
	"spine/views/widget"
)

// Changes prints changes as a table.
func (o *Output) Changes(list []*changes.Change) error {
	layout := time.DateTime
	if o.narrow() {
		layout = "01-02 15:04"
	}
	toolWidth := 14
	for _, c := range list {
		if o.width == 0 { // a pipe gets whole names
			toolWidth = max(toolWidth, len(c.Server+"/"+c.Tool))
		}
	}
	t := o.table(
		widget.Column{Title: "ID", Width: max(2, len(list[0].ID.String())), Right: true},
		widget.Column{Title: "TIME", Width: len(layout)},
		widget.Column{Title: "PROJECT", Width: 10, Spare: 2},
		widget.Column{Title: "CLIENT", Width: 12, Spare: 3},
		widget.Column{Title: "SESSION", Width: sessionPrefix, Spare: 4},
		widget.Column{Title: "TOOL", Width: toolWidth, Grow: 1},
		widget.Column{Title: "LINES", Width: 9, Spare: 1},
		widget.Column{Title: "STATUS", Width: 15},
		widget.Column{Title: "PATHS", Width: 16, Grow: 4},
	)
	b := widget.Block{t.header()}
	for _, c := range list {
		what := views.ChangedPaths(c)
		if o.width == 0 {
			what = Paths(c)
		}
		who := cells(themes.Plain, c.ID.String(), c.Time.Local().Format(layout), event.ProjectName(c.Project), c.Client,
			c.Session[:min(len(c.Session), sessionPrefix)], c.Server+"/"+c.Tool)
		b = append(b, t.row(append(who, views.ChangedLines(c), views.ChangeStatus(c), widget.Text(themes.Plain, widget.Joined(" ", what, c.Arguments)))...))
	}
	return o.block(b)
}

// Paths names the files of a change in full.
func Paths(c *changes.Change) string { return strings.Join(c.Paths, ", ") }

// ChangesJSON prints changes as a JSON array.
func (o *Output) ChangesJSON(list []*changes.Change) error {
	items := func(yield func(*changes.Change, error) bool) {
		for _, c := range list {
			if !yield(c, nil) {
				return
			}
		}
	}
	_, err := array(o, items, func(c *changes.Change) any { return c })
	return err
}

// Change prints one change with its diffs. No line is cut.
func (o *Output) Change(c *changes.Change, files []changes.FileDiff) error {
	o.width = 0
	b := views.DescribeChange(c)
	for _, file := range files {
		b = append(b, nil, widget.Text(themes.Accent|themes.Strong, file.Path).Add(themes.Muted, " · "+file.Summary))
		for line := range strings.Lines(file.Diff) {
			role := map[byte]themes.Role{'+': themes.Good, '-': themes.Bad, '@': themes.Muted, '\\': themes.Muted}[line[0]]
			b = append(b, widget.Lines(role, line)...)
		}
	}
	return o.block(b)
}
