package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"spine/store"
	"spine/themes"
	"spine/views/widget"
)

// sessionPrefix is how much of a session's id a row shows; --session takes it.
const sessionPrefix = 8

// Events prints rows as a table, and returns their number. With none it prints nothing.
func (o *Output) Events(events iter.Seq2[store.Event, error]) (count int, err error) {
	for e, err := range events {
		if count == 0 && err == nil {
			err = o.line(eventCells(themes.Muted, themes.Muted, "ROW", "TIME", "SESSION", "EVENT", "TOOL", "STATUS", "TOOK").Add(themes.Muted, "DETAIL"))
		}
		if err == nil {
			err = o.line(eventLine(&e))
		}
		if err != nil {
			return count, err
		}
		count++
	}
	return count, o.w.Flush()
}

// EventsJSON prints rows as a JSON array.
func (o *Output) EventsJSON(events iter.Seq2[store.Event, error]) error {
	_, err := array(o, events, func(e store.Event) any { return e })
	return err
}

// More prints rows of a list that has no end: table rows, or one JSON object a line.
func (o *Output) More(events []store.Event, asJSON bool) error {
	for i := range events {
		if asJSON {
			_, _ = o.w.Write(append(o.encode(&events[i]), '\n')) // Flush reports it
		} else {
			_ = o.line(eventLine(&events[i]))
		}
	}
	return o.w.Flush()
}

func eventCells(name, status themes.Role, cells ...string) widget.Line {
	return slices.Concat(right(themes.Muted, cells[0], 6), padded(themes.Muted, cells[1], 19), padded(themes.Muted, cells[2], sessionPrefix),
		padded(name, cells[3], 17), padded(name, cells[4], 24), padded(status, cells[5], 9), right(themes.Muted, cells[6], 7))
}

func eventLine(e *store.Event) widget.Line {
	status := themes.Muted
	switch {
	case e.Severity == store.SeverityHigh, e.Outcome == store.OutcomeError, e.Outcome == store.OutcomeFailed:
		status = themes.Bad
	case e.Severity != "", e.Outcome == store.OutcomeRefused, e.Outcome == store.OutcomeHeld:
		status = themes.Warn
	case e.Outcome == store.OutcomeOK, e.Outcome == store.OutcomeCached:
		status = themes.Good
	}
	var took string
	if e.Finished() {
		took = widget.Duration(e.Duration)
	}
	return eventCells(themes.Plain, status, strconv.FormatInt(e.ID, 10), e.Time.Format(time.DateTime), e.Session[:min(len(e.Session), sessionPrefix)],
		e.Type, joined("/", e.Server, e.Tool), cmp.Or(e.Severity, e.Outcome), took).Add(themes.Plain, detail(e))
}

// detail says who, what the guards made of it, and with which arguments.
func detail(e *store.Event) string {
	parts := []string{"", e.Message}
	if e.User != "" {
		parts[0] = "[" + e.User + "]"
	}
	if e.Type == store.EventSessionStart {
		parts = append(parts, e.Client, e.ClientVersion)
	}
	for _, note := range e.Notes {
		if note.Message != e.Message {
			parts = append(parts, note.Guard+": "+note.Message)
		}
	}
	if e.Type == store.EventToolList {
		parts = append(parts, fmt.Sprintf("(%s, %s saved)", widget.Count(e.Tokens, "token"), widget.Number(e.Saved)))
	}
	return joined(" ", append(parts, e.Arguments)...)
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// Sessions prints sessions as a table.
func (o *Output) Sessions(sessions []store.Session) error {
	idWidth := 0
	for _, x := range sessions {
		idWidth = max(idWidth, len(x.ID))
	}
	row := func(role themes.Role, c ...string) widget.Line {
		return slices.Concat(padded(role, c[0], idWidth), padded(role, c[1], 19), right(role, c[2], 7), right(role, c[3], 6), right(role, c[4], 6),
			right(role, c[5], 8), right(role, c[6], 7), padded(role, c[7], 5), widget.Text(role, c[8]))
	}
	b := widget.Block{row(themes.Muted, "SESSION", "STARTED", "LASTED", "CALLS", "ERRORS", "SECURITY", "TOKENS", "ENDED", "CLIENT")}
	for _, x := range sessions {
		ended := "no"
		if x.Ended {
			ended = "yes"
		}
		b = append(b, row(themes.Plain, x.ID, x.Started.Format(time.DateTime), widget.Duration(x.LastSeen.Sub(x.Started)), widget.Number(x.Calls),
			widget.Number(x.Errors), widget.Number(x.Security), widget.Number(x.Tokens), ended, joined(" ", x.User, x.Client, x.ClientVersion)))
	}
	return o.block(b)
}

// Verdict prints what a check of the trail found.
func (o *Output) Verdict(v store.Verdict) error {
	if v.Problem != "" {
		return o.block(widget.Text(themes.Bad, "The audit trail was tampered with: ").Add(themes.Plain, v.Problem+".").Wrap(cmp.Or(o.width, 1<<20)))
	}
	l := widget.Text(themes.Good, "The audit trail is intact: ").Add(themes.Plain, widget.Count(v.Rows, "row")+" by "+widget.Count(v.Writers, "writer"))
	if v.Pruned > 0 {
		l = l.Add(themes.Plain, ", and "+widget.Number(v.Pruned)+" pruned")
	}
	return o.block(widget.Block{l.Add(themes.Plain, ".")})
}
