package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"spine/store"
	"spine/store/changes"
	"spine/store/event"
)

// row is an event, with what other rows and stores know of it.
type row struct {
	event.Event
	Decision *event.Event `json:"decision,omitempty"` // of a held call, the latest
	Change   changes.ID   `json:"change,omitempty"`
}

// events gives a page of the trail, newest first.
func (d *Dashboard) events(ctx context.Context, query url.Values) (any, error) {
	p, err := pageOf(query)
	if err != nil {
		return nil, err
	}
	switch query.Get("only") {
	case "calls":
		p.filter.Calls = true
	case "security":
		p.filter.Security = true
	case "":
	default:
		return nil, badRequest(errors.New("only must be calls or security"))
	}
	events, err := d.Store.Events(ctx, p.filter, p.before, p.limit)
	if err != nil {
		return nil, err
	}
	return d.rows(ctx, events)
}

// event gives one row. For one that forwarded a call, it gives the call's end once there is one.
func (d *Dashboard) event(ctx context.Context, query url.Values) (any, error) {
	id, err := number(query, "id", 0, maxID)
	if err != nil {
		return nil, err
	}
	found, err := d.Store.Events(ctx, store.Filter{}, id+1, 1)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || found[0].ID != id {
		return nil, requestError{fmt.Errorf("the trail has no row %d", id), http.StatusNotFound}
	}
	e := found[0]
	if e.Outcome == event.OutcomeForwarded {
		e, err = d.Store.EndOf(ctx, e)
		if err != nil {
			return nil, err
		}
	}
	rows, err := d.rows(ctx, []event.Event{e})
	return rows[0], err
}

func (d *Dashboard) rows(ctx context.Context, events []event.Event) ([]row, error) {
	rows := make([]row, len(events))
	held := map[string][]*row{} // a call that is repeated joins the same hold
	decisions := store.Filter{Types: []string{event.ApprovalGranted, event.ApprovalDenied, event.ApprovalDropped}}
	for i, e := range events {
		rows[i].Event = e
		if d.Changes != nil {
			rows[i].Change = changes.Of(&e)
		}
		for _, note := range e.Notes {
			if e.Outcome == event.OutcomeHeld && note.Guard == e.Guard {
				hold := holdOf(note.Message)
				held[hold] = append(held[hold], &rows[i])
				decisions.Since = e.Time.Add(-time.Minute) // of the oldest, which may be written just after its decision
			}
		}
	}
	if len(held) == 0 {
		return rows, nil
	}
	for decision, err := range d.Store.Forward(ctx, decisions, 0) {
		if err != nil {
			return rows, err
		}
		for _, r := range held[holdOf(decision.Message)] {
			r.Decision = &decision
		}
	}
	return rows, nil
}

// holdOf reads the id from a message such as "call 7f3k is held".
func holdOf(message string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(message, "call "), " ")
	return id
}
