package wizard

import (
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"spine/themes"
	"spine/views/widget"
)

// Mark says how a line's news is to be taken.
type Mark int

// Each mark has a glyph as well as a colour.
const (
	Good Mark = iota
	Note
	Warn
	Bad
)

// Printer writes findings as lines, in colour where the output shows colour.
// All text is made safe for a terminal.
type Printer struct {
	out   io.Writer
	width int // of the terminal; 0 never wraps
}

// NewPrinter returns a printer to out.
func NewPrinter(out io.Writer) Printer {
	p := Printer{out: colorprofile.NewWriter(out, os.Environ())}
	if file, ok := out.(*os.File); ok {
		p.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return p
}

// Say prints text as it is.
func (p Printer) Say(format string, args ...any) {
	fmt.Fprintln(p.out, widget.SafeLines(fmt.Sprintf(format, args...)))
}

// Heading begins a section.
func (p Printer) Heading(text string) {
	fmt.Fprintf(p.out, "\n%s\n", lipgloss.NewStyle().Bold(true).Render(widget.Safe(text)))
}

// Line prints one finding, with any further lines below it.
func (p Printer) Line(mark Mark, topic, text string, more ...string) {
	style := lipgloss.NewStyle()
	glyph := [...]string{
		Good: style.Foreground(lipgloss.Green).Render("✓"), Note: style.Faint(true).Render("-"),
		Warn: style.Foreground(lipgloss.Yellow).Render("!"), Bad: style.Foreground(lipgloss.Red).Render("✗"),
	}[mark]
	margin := strings.Repeat(" ", 16)
	row := fmt.Sprintf("%s %-14s", glyph, widget.Safe(topic))
	for line := range strings.SplitSeq(widget.SafeLines(strings.Join(append([]string{text}, more...), "\n")), "\n") {
		for i, word := range strings.Split(line, " ") { // a path stays in one piece, to be copied
			if i > 0 && p.width > 0 && lipgloss.Width(row+" "+word) > p.width {
				fmt.Fprintln(p.out, row)
				row = margin
			}
			row += " " + word
		}
		fmt.Fprintln(p.out, row)
		row = margin
	}
}

// Diff shows how a file would change.
func (p Printer) Diff(path, before, after string) {
	p.Heading(path)
	fmt.Fprintln(p.out, widget.Diff(before, after).Paint(themes.Named("ansi", true)))
}
