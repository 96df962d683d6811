package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"spine/ipc"
	"spine/store"
	"spine/store/event"
)

const maxRows = 500

// badQuery is a mistake in a request's parameters.
type badQuery string

func (b badQuery) Error() string { return string(b) }

// answer serves what endpoint returns as JSON.
func answer(endpoint func(context.Context, url.Values) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := endpoint(r.Context(), r.URL.Query())
		if _, bad := errors.AsType[badQuery](err); bad {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // it fails only if the visitor has gone
		}
	})
}

func number(query url.Values, name string, usual, most int64) (int64, error) {
	if query.Get(name) == "" {
		return usual, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, badQuery(fmt.Sprintf("%s must be a whole number from 1 to %d", name, most))
	}
	return n, nil
}

type status struct {
	Version string `json:"version"` // changes whenever anything on the page may have
	Store   string `json:"store"`
	Proxies int    `json:"proxies"`
	Paused  bool   `json:"paused"`
	Waiting int    `json:"waiting"` // for a person
}

func (d *Dashboard) status(ctx context.Context, _ url.Values) (any, error) {
	last, err := d.Store.LastID(ctx)
	now := d.live.Load()
	s := status{Version: fmt.Sprint(last, ".", now.version), Store: d.Store.Name(), Proxies: len(now.proxies)}
	for _, proxy := range now.proxies {
		s.Paused = s.Paused || proxy.Paused
		for _, hold := range proxy.Holds {
			if !hold.Approved {
				s.Waiting++
			}
		}
	}
	return s, err
}

// events gives a page of the trail, newest first.
func (d *Dashboard) events(ctx context.Context, query url.Values) (any, error) {
	filter, err := store.ParseFilter(query.Get("q"))
	if err != nil {
		return nil, badQuery(err.Error())
	}
	switch query.Get("only") {
	case "calls":
		filter.Calls = true
	case "security":
		filter.Security = true
	case "":
	default:
		return nil, badQuery("only must be calls or security")
	}
	limit, limitErr := number(query, "limit", 50, maxRows)
	before, beforeErr := number(query, "before", 0, 1<<53)
	if err := errors.Join(limitErr, beforeErr); err != nil {
		return nil, err
	}
	events, err := d.Store.Events(ctx, filter, before, int(limit))
	return append([]event.Event{}, events...), err
}

type session struct {
	store.Session
	Connected bool `json:"connected"`
}

func (d *Dashboard) sessions(ctx context.Context, query url.Values) (any, error) {
	limit, err := number(query, "limit", 200, maxRows)
	if err != nil {
		return nil, err
	}
	stored, err := d.Store.Sessions(ctx, int(limit))
	proxies := d.live.Load().proxies
	sessions := make([]session, len(stored))
	for i, s := range stored {
		sessions[i] = session{s, ipc.Connected(proxies, s.ID)}
	}
	return sessions, err
}
