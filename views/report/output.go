// Package report prints the trail for people, scripts and spreadsheets. Lists
// are streamed, so they take constant memory. An Output is for one goroutine.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/term"

	"spine/themes"
	"spine/views/widget"
)

// Output is where a report goes. A terminal gets colour and lines that fit it;
// a pipe gets plain, whole lines. The first error in writing ends the report.
type Output struct {
	w       *bufio.Writer
	theme   *themes.Theme
	width   int    // of the terminal, or 0
	day     string // of the latest row, where rows have no room for their date
	encoded bytes.Buffer
}

// To returns an Output that writes to w.
func To(w io.Writer) *Output {
	o := &Output{w: bufio.NewWriterSize(w, 64<<10), theme: &themes.Theme{}}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		width, _, _ := term.GetSize(int(file.Fd()))
		o.width = max(width, 80)
		if os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
			o.theme = themes.Named("ansi", true)
		}
	}
	return o
}

func (o *Output) line(l widget.Line) error {
	if o.width > 0 {
		l = l.Clip(o.width)
	}
	_, _ = o.w.WriteString(strings.TrimRight(widget.Block{l}.Paint(o.theme), " ")) // the next write reports it
	return o.w.WriteByte('\n')
}

func (o *Output) block(b widget.Block) error {
	for _, l := range b {
		_ = o.line(l) // Flush reports it
	}
	return o.w.Flush()
}

// encode returns value as one line of JSON, valid until the next call.
func (o *Output) encode(value any) []byte {
	o.encoded.Reset()
	encoder := json.NewEncoder(&o.encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the values are of this package's own types
	line := bytes.TrimSuffix(o.encoded.Bytes(), []byte("\n"))
	if o.width > 0 {
		return []byte(widget.Safe(string(line)))
	}
	return line
}

// JSON prints one value, indented.
func (o *Output) JSON(value any) error {
	var indented bytes.Buffer
	if line := o.encode(value); json.Indent(&indented, line, "", "  ") != nil {
		indented.Write(line) // it has escapes for a terminal that JSON lacks
	}
	indented.WriteByte('\n')
	_, _ = indented.WriteTo(o.w) // Flush reports it
	return o.w.Flush()
}

// array prints a JSON array, with what form makes of each item on a line of its own.
func array[T any](o *Output, items iter.Seq2[T, error], form func(T) any) (count int, err error) {
	_ = o.w.WriteByte('[') // a later write reports it
	separator, end := "\n", "]\n"
	for item, err := range items {
		if err == nil {
			_, _ = o.w.WriteString(separator)
			_, err = o.w.Write(o.encode(form(item)))
		}
		if err != nil {
			return count, err
		}
		count, separator, end = count+1, ",\n", "\n]\n"
	}
	_, _ = o.w.WriteString(end)
	return count, o.w.Flush()
}
