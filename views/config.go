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

// Receive implements Screen.
func (*Config) Receive(ipc.News) {}

// GoTo takes the cursor to a line, counted from 1.
func (c *Config) GoTo(line int) {
	c.open = false
	c.editor.Top()
	c.editor.Move(line - 1)
}

// Unsaved reports whether quitting would lose edits.
func (c *Config) Unsaved() bool { return c.editor.Text() != c.base }

// Refresh reads the file. An outside edit replaces the text only if nothing here is unsaved.
func (c *Config) Refresh() {
	data, err := readSmallFile(c.env.Config.Path)
	c.failure = err
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if text := string(configs.Text(data)); text != c.disk {
		c.disk = text
		if !c.Unsaved() || text == c.editor.Text() {
			c.discard()
		}
		c.check()
	}
}

func (c *Config) discard() {
	c.base = c.disk
	if c.editor.Text() != c.disk {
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
		{Name: "edit", Help: "edit the config here", Hint: "edit", Standalone: true, Disabled: noFile,
			Run: func() { c.open, c.env.Input = false, c }},
		c.saveAction(),
		{Name: "external_editor", Help: "edit the config in $EDITOR", Hint: "$EDITOR", Standalone: true, Run: c.editOutside,
			Disabled: cmp.Or(noFile, unless(!c.Unsaved(), "save or discard your edits first"))},
		{Name: "discard", Help: "discard your edits to the config", Hint: "discard", Danger: true, Disabled: unchanged,
			Confirm: "Discard your edits?", Run: func() { c.discard(); c.check() }},
		c.env.copyAction("the file's path", noFile == "", func() string { return c.env.Config.Path }),
	}
	if c.open {
		actions = append(actions, Action{Name: "back", Help: "back to the file", Hint: "back", Run: func() { c.open = false }})
		return append(actions, moveActions(&c.pager, "scroll")...)
	}
	actions = append(actions, Action{Name: "open", Help: "open the errors, the diff and the proxies' answers", Hint: "diff",
		Run: func() { c.open = true }})
	return append(actions, moveActions(&c.editor, "")...)
}

func (c *Config) saveAction() Action {
	action := Action{Name: "save", Help: "save the config, if it is valid", Hint: "save",
		Disabled: unless(c.Unsaved(), "nothing has changed"), Run: c.save}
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
			c.Refresh()
			if err != nil {
				c.env.Say(themes.Bad, "✗ the editor failed ("+firstLine(err)+"): check $EDITOR")
			}
		}
	}))
}

// Type implements Input.
func (c *Config) Type(msg tea.Msg) {
	if key, ok := msg.(tea.KeyPressMsg); ok {
		if key.Code == tea.KeyEscape {
			c.env.Input = nil
			return
		}
		if save, ok := c.env.Keys.Find([]Action{c.saveAction()}, key); ok && key.Text == "" {
			c.env.Perform(save)
			return
		}
	}
	c.editor.Type(msg)
	c.check()
}

// Footer implements Input.
func (c *Config) Footer(width int) widget.Line {
	return widget.Text(themes.Badge, " EDITING ").Join(c.env.Keys.Hints([]Action{c.saveAction()}, width)).
		Join(keyHints("ctrl+z", "undo", "ctrl+k", "delete to end", "esc", "stop editing"))
}
