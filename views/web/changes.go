package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"spine/store/changes"
)

var errNoChanges = errors.New("changes stay on the machine that made them, and are not shown with a team's store or with --db")

// changes gives a page of changes, newest first.
func (d *Dashboard) changes(ctx context.Context, query url.Values) (any, error) {
	if d.Changes == nil {
		return nil, requestError{errNoChanges, http.StatusNotFound}
	}
	p, err := pageOf(query)
	if err != nil {
		return nil, err
	}
	return d.Changes.List(ctx, changes.Query{Filter: p.filter, Before: changes.ID(p.before), Limit: p.limit})
}

// change gives one change, with its diffs.
func (d *Dashboard) change(ctx context.Context, query url.Values) (any, error) {
	if d.Changes == nil {
		return nil, requestError{errNoChanges, http.StatusNotFound}
	}
	id, err := number(query, "id", 0, maxID)
	if err != nil {
		return nil, err
	}
	change, files, err := d.Changes.Diff(ctx, changes.ID(id), d.Masker(d.config.Load()))
	if errors.Is(err, changes.ErrNotFound) {
		err = requestError{err, http.StatusNotFound}
	}
	return struct {
		*changes.Change
		Files []changes.FileDiff `json:"files"`
	}{change, files}, err
}
