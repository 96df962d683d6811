package views

import (
	"fmt"
	"time"

	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Draw implements Layer.
func (c *Config) Draw(width, height int) widget.Block {
	if c.env.Config.Path == "" {
		none := notice("There is no config", "Run spine setup.").Centre(widget.Inside(width, height))
		return widget.Box{Title: title("Config")}.Draw(none, width, height)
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
	typing := c.env.Input == Input(c)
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
		warning := "! The file was changed outside. Saving overwrites that; " + c.env.Keys.Of("discard") + " loads it instead."
		text = append(text, widget.Text(themes.Warn, warning))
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
	text = widget.Stack(text, section("Unsaved changes", c.diff), section("Proxies", answers))
	if text[0] == nil {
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
