package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"spine/store"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// sessionPrefix is how much of a session's id a row shows; --session takes it.
const sessionPrefix = 8

// eventTable has room for the date only where the lines are long.
func (o *Output) eventTable() table {
	timeWidth := len(time.DateTime)
	if o.narrow() {
		timeWidth = len(time.TimeOnly)
	}
	return o.table(
		widget.Column{Title: "ROW", Width: 7, Right: true, Spare: 3},
		widget.Column{Title: "TIME", Width: timeWidth},
		widget.Column{Title: "SESSION", Width: sessionPrefix, Spare: 2},
		widget.Column{Title: "EVENT", Width: 18},
		widget.Column{Title: "TOOL", Width: 20, Grow: 1},
		widget.Column{Title: "STATUS", Width: 9},
		widget.Column{Title: "TOOK", Width: 7, Right: true, Spare: 1},
		widget.Column{Title: "DETAIL", Width: 17, Grow: 4},
	)
}

func (o *Output) narrow() bool { return o.width > 0 && o.width < 140 }

// Events prints rows as a table, and returns their number. With none it prints nothing.
func (o *Output) Events(events iter.Seq2[event.Event, error]) (count int, err error) {
	t := o.eventTable()
	for e, err := range events {
		if count == 0 && err == nil {
			err = o.line(t.header())
		}
		if err == nil {
			err = o.event(t, &e)
		}
		if err != nil {
			return count, err
		}
		count++
	}
	return count, o.w.Flush()
}

// EventsJSON prints rows as a JSON array.
func (o *Output) EventsJSON(events iter.Seq2[event.Event, error]) error {
	_, err := array(o, events, func(e event.Event) any { return e })
	return err
}

// More prints rows of a list that has no end: table rows, or one JSON object a line.
func (o *Output) More(events []event.Event, asJSON bool) error {
	t := o.eventTable()
	for i := range events {
		if asJSON {
			_, _ = o.w.Write(append(o.encode(&events[i]), '\n')) // Flush reports it
		} else {
			_ = o.event(t, &events[i])
		}
	}
	return o.w.Flush()
}

// event prints a row. Where that has no room for the date, a line before it says when the day changes.
func (o *Output) event(t table, e *event.Event) error {
	if !o.narrow() {
		return o.line(t.row(eventCells(e, time.DateTime)...))
	}
	if day := e.Time.Format("Monday 2006-01-02"); day != o.day {
		o.day = day
		_ = o.line(widget.Text(themes.Strong, day)) // the next write reports it
	}
	return o.line(t.row(eventCells(e, time.TimeOnly)...))
}

func eventCells(e *event.Event, timeLayout string) []widget.Line {
	status := themes.Muted
	switch {
	case e.Severity == event.SeverityHigh, e.Outcome == event.OutcomeError, e.Outcome == event.OutcomeFailed:
		status = themes.Bad
	case e.Severity != "", e.Outcome == event.OutcomeRefused, e.Outcome == event.OutcomeHeld:
		status = themes.Warn
	case e.Outcome == event.OutcomeOK, e.Outcome == event.OutcomeCached:
		status = themes.Good
	}
	var took string
	if e.Finished() {
		took = widget.Duration(e.Duration)
	}
	return slices.Concat(
		cells(themes.Muted, strconv.FormatInt(e.ID, 10), e.Time.Format(timeLayout), e.Session[:min(len(e.Session), sessionPrefix)]),
		cells(themes.Plain, e.Type, widget.Joined("/", e.Server, e.Tool)),
		cells(status, cmp.Or(e.Severity, e.Outcome)),
		cells(themes.Muted, took),
		cells(themes.Plain, detail(e)))
}

// detail says who and where, what the guards made of it, and with which arguments.
func detail(e *event.Event) string {
	parts := []string{"", e.Message}
	if who := widget.Joined(" · ", e.User, event.ProjectName(e.Project)); who != "" {
		parts[0] = "[" + who + "]"
	}
	if e.Type == event.SessionStart {
		parts = append(parts, e.Client, e.ClientVersion)
	}
	for _, note := range e.Notes {
		if note.Message != e.Message {
			parts = append(parts, note.Guard+": "+note.Message)
		}
	}
	if e.Type == event.ToolList {
		parts = append(parts, fmt.Sprintf("(%s, %s saved)", widget.Count(e.Tokens, "token"), widget.Number(e.Saved)))
	}
	return widget.Joined(" ", append(parts, e.Arguments)...)
}

// Sessions prints sessions as a table.
func (o *Output) Sessions(sessions []store.Session) error {
	idWidth := len("SESSION")
	for _, x := range sessions {
		idWidth = max(idWidth, len(x.ID))
	}
	t := o.table(
		widget.Column{Title: "SESSION", Width: idWidth},
		widget.Column{Title: "STARTED", Width: len(time.DateTime)},
		widget.Column{Title: "LASTED", Width: 7, Right: true, Spare: 2},
		widget.Column{Title: "CALLS", Width: 6, Right: true},
		widget.Column{Title: "ERRORS", Width: 6, Right: true, Spare: 1},
		widget.Column{Title: "SECURITY", Width: 8, Right: true},
		widget.Column{Title: "TOKENS", Width: 7, Right: true},
		widget.Column{Title: "ENDED", Width: 5, Spare: 3},
		widget.Column{Title: "CLIENT", Width: 16, Grow: 1},
	)
	b := widget.Block{t.header()}
	for _, x := range sessions {
		ended := "no"
		if x.Ended {
			ended = "yes"
		}
		b = append(b, t.row(cells(themes.Plain, x.ID, x.Started.Format(time.DateTime), widget.Duration(x.LastSeen.Sub(x.Started)),
			widget.Number(x.Calls), widget.Number(x.Errors), widget.Number(x.Security), widget.Number(x.Tokens),
			ended, widget.Joined(" · ", widget.Joined(" ", x.User, x.Client, x.ClientVersion), event.ProjectName(x.Project)))...))
	}
	return o.block(b)
}

// Verdict prints what a check of the trail found.
func (o *Output) Verdict(v store.Verdict) error {
	if v.Problem != "" {
		l := widget.Text(themes.Bad, "The audit trail was tampered with: ").Add(themes.Plain, v.Problem+".")
		return o.block(l.Wrap(cmp.Or(o.width, l.Width())))
	}
	l := widget.Text(themes.Good, "The audit trail is intact: ").Add(themes.Plain, Rows(v.Rows)+" by "+widget.Count(v.Writers, "writer"))
	if v.Pruned > 0 {
		l = l.Add(themes.Plain, ", and "+Rows(v.Pruned)+" pruned")
	}
	return o.block(widget.Block{l.Add(themes.Plain, ".")})
}

// Rows writes a number of rows, which is never rounded.
func Rows[N int | int64](n N) string { return english.Plural(int(n), "row", "") }
