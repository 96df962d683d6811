package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
	_ "time/tzdata" // Windows has no zones by these names

	"spine/ipc"
	"spine/store"
)

const (
	maxRows = 500
	maxID   = 1 << 53
	// statusWait ends before the page gives up, so that it can show the cause.
	statusWait = 4 * time.Second
)

// requestError is a mistake in a request, or its asking for what is not there.
type requestError struct {
	error
	status int
}

func badRequest(err error) error { return requestError{err, http.StatusBadRequest} }

// answer serves what endpoint returns as JSON.
func answer(endpoint func(context.Context, url.Values) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := endpoint(r.Context(), r.URL.Query())
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // it fails only if the visitor has gone
			return
		}
		known, _ := errors.AsType[requestError](err)
		http.Error(w, err.Error(), cmp.Or(known.status, http.StatusInternalServerError))
	})
}

func number(query url.Values, name string, usual, most int64) (int64, error) {
	if query.Get(name) == "" {
		return usual, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, badRequest(fmt.Errorf("%s must be a whole number from 1 to %d", name, most))
	}
	return n, nil
}

// visitorsNow is the time in the zone that a request names, or else in this machine's.
func visitorsNow(query url.Values) time.Time {
	zone, err := time.LoadLocation(cmp.Or(query.Get("zone"), "Local"))
	if err != nil { // a browser may name one that is not known here
		return time.Now()
	}
	return time.Now().In(zone)
}

// page is the part of a list that a request asks for.
type page struct {
	filter store.Filter
	before int64
	limit  int
}

func pageOf(query url.Values) (page, error) {
	filter, err := store.ParseFilterAt(query.Get("q"), visitorsNow(query))
	if err != nil {
		return page{}, badRequest(err)
	}
	if project := query.Get("project"); project != "" && filter.Projects == nil {
		filter.Projects = []string{project}
	}
	limit, limitErr := number(query, "limit", 50, maxRows)
	before, beforeErr := number(query, "before", 0, maxID)
	return page{filter, before, int(limit)}, errors.Join(limitErr, beforeErr)
}

type status struct {
	Version string `json:"version"` // changes whenever anything on the page may have
	Store   string `json:"store"`
	Changes bool   `json:"changes"` // whether they can be shown
	Proxies int    `json:"proxies"`
	Paused  bool   `json:"paused"`
	Waiting int    `json:"waiting"` // for a person
}

func (d *Dashboard) status(ctx context.Context, _ url.Values) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, statusWait)
	defer cancel()
	last, err := d.Store.LastID(ctx)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%s does not answer", d.Store.Name())
	}
	s := status{Version: fmt.Sprint(d.instance, ".", last, ".", d.version.Load()), Store: d.Store.Name(), Changes: d.Changes != nil}
	for _, proxy := range d.proxies() {
		s.Proxies++
		s.Paused = s.Paused || proxy.Paused
		for _, hold := range proxy.Holds {
			if !hold.Approved {
				s.Waiting++
			}
		}
	}
	return s, err
}

func (d *Dashboard) completions(ctx context.Context, query url.Values) (any, error) {
	found, err := d.Store.CompleteFilter(ctx, query.Get("q"))
	return append([]string{}, found...), err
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
	sessions := []session{}
	for _, s := range stored {
		if s.Project == cmp.Or(query.Get("project"), s.Project) {
			sessions = append(sessions, session{s, ipc.Connected(d.proxies(), s.ID)})
		}
	}
	return sessions, err
}

// projects gives the paths of those with calls in the last 30 days, the busiest first.
func (d *Dashboard) projects(ctx context.Context, _ url.Values) (any, error) {
	summary, err := d.Store.Summary(ctx, time.Now().AddDate(0, 0, -30))
	paths := []string{}
	for _, group := range summary.Projects {
		paths = append(paths, group.Project)
	}
	return paths, err
}
