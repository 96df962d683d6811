package views

import (
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// describeEvent puts more between the facts of a row and its texts.
func describeEvent(e *event.Event, more widget.Block) widget.Block {
	var text widget.Block
	if e.Severity != "" {
		text = fact("Severity", severity(e.Severity).Add(themes.Muted, aside(e.Type)))
	} else if e.Outcome != "" {
		text = fact("Status", outcome(e.Outcome).Add(themes.Plain, aside(dotted(took(e), tokens(e)))).Add(themes.Muted, aside(e.Effect)))
	}
	if e.Outcome == event.OutcomeForwarded {
		text = append(text, fact("Outcome", widget.Text(themes.Warn, "unknown: it went to the server, and no answer was recorded"))...)
	}
	if !slices.ContainsFunc(e.Notes, func(n event.Note) bool { return n.Message == e.Message }) {
		text = append(text, fact("Message", plain(e.Message))...)
	}
	if !e.Time.IsZero() {
		text = append(text, fact("Time", plain(e.Time.In(time.Now().Location()).Format("2006-01-02 15:04:05.000")))...)
	}
	if e.Session != "" {
		who := dotted(sessionName(e.Client, e.Project), e.User)
		text = append(text, fact("Client", plain(who).Add(themes.Muted, aside(e.ClientVersion)+" session:"+e.Session))...)
	}
	if grants := grantsIn(e.Notes); len(grants) > 0 {
		text = widget.Stack(text, fact("To lift", plain("allow "+configs.JoinGrants(grants))), settingsOf(grants...))
	}
	return widget.Stack(text, more, section("Guards", describeNotes(e.Notes)),
		section("Arguments", widget.JSON(e.Arguments)), section("Result", widget.JSON(e.Result)))
}

func describeNotes(notes []event.Note) (text widget.Block) {
	for _, note := range notes {
		role := themes.Key
		if note.Severity != "" {
			role = themes.Warn
		}
		text = append(text, widget.Hanging(role, note.Guard+": ").Add(themes.Plain, note.Message))
		switch {
		case note.Context == "":
		case note.Match == "" && (strings.HasPrefix(note.Context, "--- ") || strings.HasPrefix(note.Context, "@@")):
			text = append(text, widget.Unified(note.Context)...)
		default:
			for _, line := range widget.Marked(note.Context, note.Match) {
				text = append(text, widget.Hanging(themes.Rule, "│ ").Join(line))
			}
		}
	}
	return text
}

// took says how long a call ran, or has been running.
func took(e *event.Event) string {
	switch e.Outcome {
	case event.OutcomeForwarded:
		return ""
	case event.OutcomeRunning, outcomeWaiting:
		return widget.Countdown(time.Since(e.Time).Truncate(time.Second))
	}
	return widget.Duration(e.Duration)
}

func tokens(e *event.Event) string {
	switch {
	case e.Tokens == 0:
		return ""
	case e.Saved > 0:
		return widget.Count(e.Tokens, "token") + ", " + widget.Number(e.Saved) + " saved"
	}
	return widget.Count(e.Tokens, "token")
}
