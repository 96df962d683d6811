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

// flowRows is how many of a session's sources and destinations are shown.
const flowRows = 1000

// showFlow opens a session's sources and destinations, oldest first. With no
// session it takes the latest that has any.
func (s *Security) showFlow(session string) {
	projects := s.feed.filter.Projects
	s.flow.run(s.env, func(ctx context.Context) ([]event.Event, error) {
		return ask(ctx, s.env, func(ctx context.Context, trail *store.Store) ([]event.Event, error) {
			return flowOf(ctx, trail, session, projects)
		})
	}, func() {
		text := s.flow.or(widget.Lines(themes.Muted, "No untrusted or private result has been recorded, and nothing has been sent."))
		if len(s.flow.value) > 0 {
			text = describeFlow(s.flow.value)
		}
		s.env.openSheet("Sources and destinations", text).yields = true
	})
}

func flowOf(ctx context.Context, trail *store.Store, session string, projects []string) ([]event.Event, error) {
	filter := store.Filter{Types: []string{event.FlowSource, event.FlowDestination}, Projects: projects}
	if session == "" {
		latest, err := trail.Events(ctx, filter, 0, 1)
		if len(latest) == 0 {
			return nil, err
		}
		session = latest[0].Session
	}
	filter.Sessions = []string{session}
	rows, err := trail.Events(ctx, filter, 0, flowRows)
	slices.Reverse(rows)
	return rows, err
}

func describeFlow(rows []event.Event) widget.Block {
	first := rows[0]
	text := fact("Client", plain(dotted(first.Client, event.ProjectName(first.Project))).Add(themes.Muted, " session:"+first.Session))
	var lines widget.Block
	for _, e := range rows {
		role, mark, message := themes.Good, "→ out ", e.Message
		switch {
		case e.Type == event.FlowSource && strings.HasPrefix(e.Message, "untrusted"):
			role, mark, message = themes.Warn, "← in  ", e.Message+aside(e.Tool)
		case e.Type == event.FlowSource:
			role, mark, message = themes.Accent, "← in  ", e.Message+aside(e.Tool)
		case e.Severity != "":
			role, mark = themes.Bad, "! out "
		}
		lines = append(lines, widget.Hanging(role, widget.Clock(e.Time, time.Now())+"  "+mark+" ").Add(themes.Plain, message))
	}
	return widget.Stack(text, section("In order", lines))
}
