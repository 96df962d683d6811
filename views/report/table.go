package report

import (
	"spine/themes"
	"spine/views/widget"
)

// table lays rows out to fit a terminal. For a pipe it keeps every column and
// cuts nothing, so that any text can be searched for.
type table struct {
	columns []widget.Column
	fitted  *widget.Table
}

func (o *Output) table(columns ...widget.Column) table {
	if o.width == 0 {
		return table{columns: columns}
	}
	return table{columns, new(widget.NewTable(o.width, columns...))}
}

func (t table) header() widget.Line {
	var titles []string
	for _, c := range t.columns {
		titles = append(titles, c.Title)
	}
	return t.row(cells(themes.Muted, titles...)...)
}

func (t table) row(cells ...widget.Line) (row widget.Line) {
	if t.fitted != nil {
		return t.fitted.Row(cells...)
	}
	for i, cell := range cells {
		width := max(cell.Width(), t.columns[i].Width)
		if t.columns[i].Right {
			cell = cell.Right(width)
		}
		row = append(row, cell.Fit(width+2)...)
	}
	return row
}

func cells(role themes.Role, texts ...string) []widget.Line {
	lines := make([]widget.Line, len(texts))
	for i, text := range texts {
		lines[i] = widget.Text(role, text)
	}
	return lines
}
