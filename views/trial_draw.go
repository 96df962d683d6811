package views

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// Draw implements Layer.
func (t *trial) Draw(width, height int) widget.Block {
	verb := "Try "
	if t.first != nil {
		verb = "Run again: "
	}
	box := widget.Box{Title: title(verb).Join(toolName(t.call.Server, t.call.Tool).With(themes.Strong)), Border: themes.Accent}
	inner, rows := widget.Inside(width, height)
	if t.env.Input == t {
		box.Foot = widget.Text(themes.Good, "✓ valid")
		if _, err := t.edited(); err != nil {
			box.Foot = widget.Text(themes.Bad, "✗ "+err.Error())
		}
		return box.Draw(t.editor.Draw(true, nil, inner, rows), width, height)
	}
	if t.result != nil {
		top := min(t.arguments.Rows(inner)+2, max(height/3, 3))
		box.Border = themes.Rule
		return widget.Stack(t.arguments.Draw(box, width, top), t.drawResults(width, height-top))
	}
	head := t.describe().Wrap(inner)
	top := min(len(head)+2, height/2)
	return widget.Stack(box.Draw(head, width, top), t.arguments.Draw(widget.Box{Title: title("Arguments")}, width, height-top))
}

// describe says where the call would run, and what keeps it from that.
func (t *trial) describe() widget.Block {
	place := "in a proxy of its own, " + cmp.Or(widget.Joined(" ", unless(t.call.Project == "", "in"), Tilde(t.call.Project)), "outside any project")
	if proxy, session := t.host(); session.ID != "" {
		place = "in the proxy of " + sessionName(session.Client, session.Project) + " (" + ProxyName(proxy) + "), with its rules and grants"
	}
	switch problem := t.problem(); {
	case problem != "":
		return widget.Lines(themes.Warn, problem)
	case t.cancel != nil:
		return widget.Block{widget.Text(themes.Accent, "◐ It runs "+place+"…")}
	}
	text := widget.Block{plain("It runs " + place + ", through every guard. The assistant does not see the result.")}
	if t.first != nil && t.first.Effect != "read" {
		text = append(text, widget.Text(themes.Warn, "! It is not read-only: what it does, it does again."))
	}
	return text
}

func (t *trial) drawResults(width, height int) widget.Block {
	now := widget.Box{Title: title("Result ").Join(verdict(&t.result.Row)), Border: themes.Accent}
	if t.first == nil {
		return t.after.Draw(now, width, height)
	}
	now.Title = title("Now ").Join(verdict(&t.result.Row))
	if t.failure == nil && t.first.Result == t.result.Row.Result {
		now.Note = widget.Text(themes.Good, "the same")
	}
	first := widget.Box{Title: title("First ").Join(verdict(t.first))}
	return widget.Beside(t.before.Draw(first, width/2, height), t.after.Draw(now, width-width/2, height))
}

func verdict(e *event.Event) widget.Line {
	if e.Outcome == "" {
		return widget.Text(themes.Bad, "✗ no result")
	}
	return outcome(e.Outcome).Add(themes.Muted, aside(took(e)))
}

// describeResult shows a call's result as the text that it holds, where it is all text.
func describeResult(e *event.Event) (text widget.Block) {
	result := e.Result
	start, cut := strings.CutSuffix(result, "…")
	if closed := start + `…"}]}`; cut && gjson.Valid(closed) { // it was cut inside a text
		result = closed
	}
	blocks := gjson.Get(result, "content").Array()
	for _, block := range blocks {
		if block.Get("type").Str == "text" {
			text = append(text, widget.JSON(block.Get("text").Str)...)
		} else {
			text = append(text, muted("["+block.Get("type").Str+"]"))
		}
	}
	if len(blocks) == 0 || !gjson.Valid(result) {
		text = widget.JSON(e.Result)
	}
	if cut {
		text = append(text, muted("Only this start of it is kept."))
	}
	return widget.Stack(text, section("Guards", describeNotes(e.Notes)))
}
