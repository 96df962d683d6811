// Package wizard asks the questions of spine setup, and prints what it and the
// other set-up commands have to say. It decides nothing and changes no file. A
// Wizard belongs to one goroutine.
package wizard

import (
	"errors"
	"fmt"
	"io"
	"os"

	"charm.land/huh/v2"
	"charm.land/lipgloss/v2"
	"golang.org/x/term"
)

var (
	// ErrCancelled says that the person left.
	ErrCancelled = errors.New("cancelled; nothing was changed")
	// ErrNoAnswer says that the input ended before the questions did.
	ErrNoAnswer = errors.New("the input ended, and nothing was changed; --quick asks nothing")
)

// Wizard asks one question at a time. Once one fails, the rest return the
// answer that they would have offered, and Err says why.
type Wizard struct {
	Printer
	lines *lines // nil unless questions are plain prompts
	err   error
}

// New returns a wizard on the standard streams. It uses plain prompts, which
// suit screen readers, if asked to or if there is no capable terminal.
func New(accessible bool) *Wizard {
	w := &Wizard{Printer: NewPrinter(os.Stdout)}
	if accessible || os.Getenv("ACCESSIBLE") != "" || os.Getenv("TERM") == "dumb" || !OnTerminal() {
		w.lines = &lines{in: os.Stdin}
	}
	return w
}

// OnTerminal reports whether a person is there to answer.
func OnTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

// Err returns what ended the questions, if anything has.
func (w *Wizard) Err() error { return w.err }

// ask runs one field. Plain prompts show no description, so help is printed for them.
func (w *Wizard) ask(field huh.Field, help string) {
	if w.err != nil {
		return
	}
	form := huh.NewForm(huh.NewGroup(field)).WithTheme(huh.ThemeFunc(theme)).WithOutput(os.Stdout)
	if w.lines != nil {
		fmt.Fprintf(w.out, "\n%s\n", help)
		form.WithAccessible(true).WithInput(w.lines).WithOutput(w.out)
	}
	w.err = form.Run()
	switch {
	case errors.Is(w.err, huh.ErrUserAborted):
		w.err = ErrCancelled
	case w.lines != nil && w.lines.ended:
		w.err = ErrNoAnswer
	}
}

// answered leaves a line in place of a form, which goes when it is done.
func (w *Wizard) answered(topic, answer string) {
	if w.err == nil {
		w.Line(Good, topic, answer)
	}
}

// lines hands huh a byte at a time, since each prompt would swallow the answers
// after its own, and notes the end of input, which huh takes for the default.
type lines struct {
	in    io.Reader
	ended bool
}

func (l *lines) Read(p []byte) (int, error) {
	if l.ended {
		return 0, io.EOF
	}
	if n, _ := l.in.Read(p[:1]); n == 0 {
		l.ended, p[0] = true, '\n' // or huh would use a last invalid answer
	}
	return 1, nil
}

// theme uses the terminal's own colours, which suit dark and light alike.
func theme(dark bool) *huh.Styles {
	t := huh.ThemeBase(dark)
	accent, faint := lipgloss.NewStyle().Foreground(lipgloss.Cyan), lipgloss.NewStyle().Faint(true)
	f := &t.Focused
	f.Base = f.Base.BorderForeground(lipgloss.Cyan).MarginTop(1)
	f.Title, f.Description = f.Title.Bold(true), faint
	f.SelectSelector, f.MultiSelectSelector = accent.SetString("> "), accent.SetString("> ")
	f.SelectedPrefix = lipgloss.NewStyle().Foreground(lipgloss.Green).SetString("[x] ")
	f.TextInput.Prompt, f.TextInput.Placeholder = accent, faint
	f.ErrorMessage = f.ErrorMessage.Foreground(lipgloss.Red)
	button := lipgloss.NewStyle().MarginRight(1)
	f.FocusedButton = button.Reverse(true).Bold(true).Transform(func(text string) string { return "> " + text + " <" })
	f.BlurredButton = button.Padding(0, 2)
	t.Help.ShortKey, t.Help.ShortDesc, t.Help.ShortSeparator = accent, faint, faint
	return t
}
