package views

import (
	"context"
	"slices"
	"strings"
	"time"

	"spine/store"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

const (
	flowGuard = "flow"
	// flowRows is how many of a session's calls are looked through.
	flowRows = 2000
)

// showFlow opens a session's sources and destinations, oldest first. With no
// session it takes the latest that has any.
func (s *Security) showFlow(session string) {
	projects := s.feed.filter.Projects
	s.flow.loadThen(s.env, func(ctx context.Context, trail *store.Store) ([]event.Event, error) {
		return flowOf(ctx, trail, session, projects)
	}, func() {
		text := s.flow.or(widget.Lines(themes.Muted, "No untrusted or private result has been recorded, and nothing has been sent."))
		if len(s.flow.value) > 0 {
			text = describeFlow(s.flow.value)
		}
		s.env.openSheet("Sources and destinations", text).yields = true
	})
}

func flowOf(ctx context.Context, trail *store.Store, session string, projects []string) ([]event.Event, error) {
	filter := store.Filter{Calls: true, Words: []string{flowGuard}, Projects: projects}
	if session != "" {
		filter.Sessions = []string{session}
	}
	rows, err := trail.Events(ctx, filter, 0, flowRows)
	rows = slices.DeleteFunc(rows, func(e event.Event) bool {
		return !slices.ContainsFunc(e.Notes, func(note event.Note) bool { return note.Guard == flowGuard })
	})
	if session == "" && len(rows) > 0 {
		return flowOf(ctx, trail, rows[0].Session, projects)
	}
	slices.Reverse(rows)
	return rows, err
}

func describeFlow(rows []event.Event) widget.Block {
	first := rows[0]
	text := fact("Client", plain(dotted(first.Client, event.ProjectName(first.Project))).Add(themes.Muted, " session:"+first.Session))
	var lines widget.Block
	for _, e := range rows {
		for _, note := range e.Notes {
			role, mark, message := themes.Accent, "← in  ", note.Message+aside(e.Tool)
			switch {
			case note.Guard != flowGuard || note.Held: // an alert repeats the reason for a hold
				continue
			case note.Severity != "":
				role, mark, message = themes.Bad, "! out ", note.Message
			case strings.HasPrefix(note.Message, "sent"):
				role, mark = themes.Good, "→ out "
			case strings.HasPrefix(note.Message, "untrusted"):
				role = themes.Warn
			}
			lines = append(lines, widget.Hanging(role, widget.Clock(e.Time, time.Now())+"  "+mark+" ").Add(themes.Plain, message))
		}
	}
	return widget.Stack(text, section("In order", lines))
}
