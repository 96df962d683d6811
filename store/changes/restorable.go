package changes

import (
	"path/filepath"
	"slices"
)

// restorable returns the entries that an undo puts back. Where something was not kept,
// what is new stays, since it may be that very thing; and so does a folder that moved with it.
func restorable(entries []entry) []entry {
	topOf, incomplete := topFolders(entries), map[rawPath]bool{}
	for _, e := range entries {
		if e.Before.Kind == unknown {
			incomplete[topOf(e.Path)] = true
		}
	}
	if len(incomplete) == 0 {
		return entries
	}
	stays, movedAway := map[rawPath]bool{}, map[rawPath]bool{}
	for from, to := range moves(entries) {
		top := topOf(from)
		stays[from], stays[to], movedAway[top] = incomplete[top], incomplete[top], incomplete[top]
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		if stay, isMove := stays[e.Path]; isMove {
			return stay
		}
		return e.Before.Kind == unknown || e.Before.Kind == absent || e.Before.Kind != file && movedAway[topOf(e.Path)]
	})
}

// topFolders returns a function that gives the highest of entries at or above a path.
func topFolders(entries []entry) func(rawPath) rawPath {
	changed := map[string]bool{}
	for _, e := range entries {
		changed[string(e.Path)] = true
	}
	return func(path rawPath) rawPath {
		top := string(path)
		for dir := filepath.Dir(top); dir != top && changed[dir]; dir = filepath.Dir(top) {
			top = dir
		}
		return rawPath(top)
	}
}
