package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Config edits spine.toml, and shows what the proxies make of it.
type Config struct {
	env     *Env
	editor  widget.Editor
	pager   widget.Pager
	open    bool   // the pane beside the editor fills the screen
	base    string // the file that the edits began from
	disk    string // the file as last read
	failure error  // of that read
	savedAt time.Time

	checking bool
	problems []*configs.Error
	diff     widget.Block
}

// NewConfig returns the screen.
func NewConfig(env *Env) *Config {
	c := &Config{env: env}
	c.editor.SetText("")
	return c
}

// Hear implements Screen.
func (*Config) Hear(ipc.News) {}

// Unsaved reports whether quitting would lose edits.
func (c *Config) Unsaved() bool { return c.editor.Text() != c.base }

// Refresh reads the file. An outside edit replaces the text only if nothing here is unsaved.
func (c *Config) Refresh() {
	data, err := readSmallFile(c.env.Config.Path)
	if c.failure = err; err != nil && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if text := string(configs.Text(data)); text != c.disk {
		if c.disk = text; !c.Unsaved() || text == c.editor.Text() {
			c.discard()
		}
		c.check()
	}
}

func (c *Config) discard() {
	if c.base = c.disk; c.editor.Text() != c.disk {
		c.editor.SetText(c.disk)
	}
}

// check validates the text off the loop, one version at a time.
func (c *Config) check() {
	if c.checking {
		return
	}
	c.checking = true
	path, disk, text := c.env.Config.Path, c.disk, c.editor.Text()
	c.env.Go(func(context.Context) func() {
		_, err := configs.Parse(path, []byte(text))
		diff := widget.Diff(strings.ReplaceAll(disk, "\r\n", "\n"), strings.ReplaceAll(text, "\r\n", "\n"))
		return func() {
			c.checking, c.problems, c.diff = false, problemsIn(err), diff
			if text != c.editor.Text() || disk != c.disk {
				c.check()
			}
		}
	})
}

func problemsIn(err error) (problems []*configs.Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			problems = append(problems, problemsIn(err)...)
		}
	} else if problem, ok := errors.AsType[*configs.Error](err); ok {
		problems = append(problems, problem)
	} else if err != nil {
		problems = append(problems, &configs.Error{Line: 1, Message: err.Error()})
	}
	return problems
}

// Actions implements Layer.
func (c *Config) Actions() []Action {
	noFile := unless(c.env.Config.Path != "", "there is no config: run spine setup")
	unchanged := unless(c.Unsaved(), "nothing has changed")
	actions := []Action{
		{Name: "edit", Help: "edit here; ctrl+z undoes, esc stops", Hint: "edit", Disabled: noFile, Run: func() { c.open, c.env.Typist = false, c }},
		c.saving(),
		{Name: "external_editor", Help: "edit in $EDITOR", Hint: "$EDITOR", Run: c.editOutside,
			Disabled: cmp.Or(noFile, unless(!c.Unsaved(), "save or discard your edits first"))},
		{Name: "discard", Help: "discard your edits", Hint: "discard", Danger: true, Disabled: unchanged, Confirm: "Discard your edits?",
			Run: func() { c.discard(); c.check() }},
		c.env.copying("the file's path", noFile == "", func() string { return c.env.Config.Path }),
	}
	if c.open {
		actions = append(actions, Action{Name: "back", Help: "back to the file", Hint: "back", Run: func() { c.open = false }})
		return append(actions, moving(&c.pager, "scroll")...)
	}
	actions = append(actions, Action{Name: "open", Help: "open the errors, the diff and the proxies' answers", Hint: "diff", Run: func() { c.open = true }})
	return append(actions, moving(&c.editor, "")...)
}

func (c *Config) saving() Action {
	action := Action{Name: "save", Help: "save, if it is valid", Hint: "save", Disabled: unless(c.Unsaved(), "nothing has changed"), Run: c.save}
	if c.base != c.disk {
		action.Confirm = "The file was changed outside. Overwrite that, as the diff shows?"
	}
	return action
}

func (c *Config) save() {
	path, text, disk, began := c.env.Config.Path, c.editor.Text(), c.disk, time.Now()
	c.env.Go(func(context.Context) func() {
		err := configs.Save(path, []byte(text), []byte(disk))
		return func() {
			if problem, ok := errors.AsType[*configs.Error](err); ok {
				err = fmt.Errorf("line %d: %s", problem.Line, problem.Message)
			}
			if err != nil {
				c.env.Say(themes.Bad, "✗ not saved: "+firstLine(err))
			} else {
				c.base, c.savedAt = text, began
				c.env.Say(themes.Good, "✓ saved "+Tilde(path))
			}
			c.Refresh()
		}
	})
}

// editOutside lets the shell split $VISUAL or $EDITOR, as git does, but passes the path as an argument.
func (c *Config) editOutside() {
	path, editor := c.env.Config.Path, cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	command := exec.Command("sh", "-c", cmp.Or(editor, "vi")+` "$1"`, "sh", path)
	if runtime.GOOS == "windows" {
		words := append(strings.Fields(cmp.Or(strings.TrimSpace(editor), "notepad")), path)
		command = exec.Command(words[0], words[1:]...)
	}
	c.env.Do(tea.ExecProcess(command, func(err error) tea.Msg {
		return func() {
			if c.Refresh(); err != nil {
				c.env.Say(themes.Bad, "✗ the editor failed ("+firstLine(err)+"): check $EDITOR")
			}
		}
	}))
}

// Type implements Typist.
func (c *Config) Type(msg tea.Msg) {
	if key, ok := msg.(tea.KeyPressMsg); ok {
		if key.Code == tea.KeyEscape {
			c.env.Typist = nil
			return
		}
		if save, ok := c.env.Keys.Find([]Action{c.saving()}, key); ok && key.Text == "" {
			c.env.Perform(save)
			return
		}
	}
	c.editor.Type(msg)
	c.check()
}

// Footer implements Typist.
func (c *Config) Footer(width int) widget.Line {
	key := themes.Accent | themes.Strong
	return widget.Text(themes.Badge, " EDITING ").Join(c.env.Keys.Hints([]Action{c.saving()}, width)).
		Join(hint(key, "ctrl+z", "undo")).Join(hint(key, "ctrl+k", "delete to end")).Join(hint(key, "esc", "stop editing"))
}

// Draw implements Layer.
func (c *Config) Draw(width, height int) widget.Block {
	if c.env.Config.Path == "" {
		return widget.Box{Title: title("Config")}.Draw(notice("There is no config", "Run spine setup.").Centre(widget.Inside(width, height)), width, height)
	}
	c.pager.Show(nil, c.report())
	box := widget.Box{Title: c.verdict(), Border: focus(c.open)}
	switch {
	case c.open:
		return c.pager.Draw(box, width, height)
	case width >= wide:
		left := width * 3 / 5
		return widget.Beside(c.drawEditor(left, height), c.pager.Draw(box, width-left, height))
	}
	return widget.Stack(c.drawEditor(width, height-height/3), c.pager.Draw(box, width, height/3))
}

func (c *Config) drawEditor(width, height int) widget.Block {
	typing := c.env.Typist == Typist(c)
	box := widget.Box{Title: title(Tilde(c.env.Config.Path)), Foot: c.editor.Position(), Border: focus(typing)}
	if c.Unsaved() {
		box.Note = widget.Text(themes.Warn, "● unsaved")
	}
	faulty := map[int]bool{}
	for _, problem := range c.problems {
		faulty[problem.Line] = true
	}
	inner, rows := widget.Inside(width, height)
	return box.Draw(c.editor.Draw(typing, faulty, inner, rows), width, height)
}

func (c *Config) verdict() widget.Line {
	switch {
	case c.failure != nil && !c.Unsaved():
		return widget.Text(themes.Bad|themes.Strong, "✗ Unreadable")
	case len(c.problems) > 0:
		return widget.Text(themes.Bad|themes.Strong, "✗ "+widget.Count(len(c.problems), "error"))
	}
	return widget.Text(themes.Good|themes.Strong, "✓ Valid")
}

func (c *Config) report() widget.Block {
	var text, answers widget.Block
	if c.failure != nil {
		text = append(text, widget.Text(themes.Bad, firstLine(c.failure)))
	}
	if c.base != c.disk {
		text = append(text, widget.Text(themes.Warn, "! The file was changed outside. Saving overwrites that; "+c.env.Keys.Of("discard")+" loads it instead."))
	}
	for _, problem := range c.problems {
		text = append(text, widget.Hanging(themes.Bad, fmt.Sprintf("line %d: ", problem.Line)).Add(themes.Plain, problem.Message))
	}
	for _, proxy := range c.env.Proxies {
		answers = append(answers, c.answer(proxy)...)
	}
	if answers == nil {
		answers = widget.Block{muted("None is running. The next one to start reads this file.")}
	}
	if text = widget.Stack(text, section("Unsaved changes", c.diff), section("Proxies", answers)); text[0] == nil {
		return text[1:]
	}
	return text
}

// answer says what one proxy made of the last change.
func (c *Config) answer(p ipc.State) widget.Block {
	line := func(role themes.Role, glyph, text string) widget.Block {
		return widget.Block{widget.Hanging(role, glyph+" ").Add(role, text).Add(themes.Muted, " · "+dotted(ProxyName(p), Clients(p)))}
	}
	var text widget.Block
	switch at := widget.Clock(p.Reload.Time, time.Now()); {
	case p.Remote || p.Config != c.env.Config.Path:
		return line(themes.Muted, "·", "uses another file, "+Tilde(p.Config))
	case p.Reload.Time.Before(c.savedAt):
		return line(themes.Accent, "◐", "has not answered yet")
	case p.Reload.Error != "":
		text = append(line(themes.Bad, "✗", "kept its old config at "+at), widget.Lines(themes.Plain, p.Reload.Error)...)
	case len(p.Reload.Changes) == 0:
		text = line(themes.Good, "✓", "runs on this file")
	default:
		text = line(themes.Good, "✓", "reloaded at "+at)
	}
	for _, change := range p.Reload.Changes {
		text = append(text, widget.Hanging(themes.Plain, "  ").Add(themes.Plain, change))
	}
	if advice := RestartAdvice(p); advice != "" {
		text = append(text, widget.Hanging(themes.Warn, "! ").Add(themes.Warn, advice))
	}
	return text
}

// RestartAdvice names a client that has not taken up its changed tools, if there is one.
func RestartAdvice(proxies ...ipc.State) string {
	for _, proxy := range proxies {
		for _, session := range proxy.Sessions {
			if session.NeedsRestart {
				return "Restart " + session.Client + ": its tools changed, and it ignores being told."
			}
		}
	}
	return ""
}
