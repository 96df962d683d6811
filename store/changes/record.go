package changes

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Pending is a change whose call has not ended. It belongs to one goroutine.
type Pending struct {
	Change
	store    *Store
	targets  []target
	before   map[string]state
	contents map[string][]byte // of before, unless another process began it
	problems map[string]string
	opaque   string // NotUndoable, as it was given
}

func trees(paths []string) (targets []target) {
	for _, path := range paths {
		targets = append(targets, target{rawPath(path), true})
	}
	return targets
}

// Unkeepable says why Begin could not keep all of paths, or returns "".
func (s *Store) Unkeepable(paths []string) string {
	return summarize(slices.Collect(maps.Values(newSnapshot(nil, s.limit()).add(trees(paths)...).problems)))
}

func summarize(problems []string) string {
	slices.Sort(problems)
	if more := len(problems) - 3; more > 0 {
		problems = append(problems[:3], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(problems, "; ")
}

// Begin keeps what is at paths, folders with all that is inside, before a call
// changes it. The paths are absolute, with no link above their last name. Once
// it returns, the copy survives a kill. What is too large or cannot be read is
// no error: the change says so. c.NotUndoable tells of any other effects.
func (s *Store) Begin(c Change, paths []string) (*Pending, error) {
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	paths = asSpelledOnDisk(paths)
	targets := withMissingParents(trees(paths))
	c.Paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	return s.begin(c, targets, newSnapshot(db.blobs, s.limit()).add(targets...))
}

func (s *Store) begin(c Change, targets []target, before *snapshot) (*Pending, error) {
	c.Status = Unfinished
	p := &Pending{Change: c, store: s, targets: targets, before: before.states, contents: before.contents, problems: before.problems, opaque: c.NotUndoable}
	m := manifest{Targets: targets, Problems: before.problems}
	for _, path := range slices.Sorted(maps.Keys(p.before)) {
		m.Entries = append(m.Entries, entry{Path: rawPath(path), Before: p.before[path]})
	}
	return p, s.transact(func(t *transaction) {
		t.insert(&p.Change, pendingKey(c.Session, c.Call))
		t.putManifest(p.ID, m)
		t.keep(p.ID, before.contents)
	})
}

func pendingKey(session, call string) string { return session + " " + call }

// Unfinished returns the changes of a session that have begun, in whichever
// process, and whose calls have not ended: those of one call, or with "" of all.
func (s *Store) Unfinished(session, call string) (all []*Pending, err error) {
	if s.isEmpty() {
		return nil, nil
	}
	first, last := pendingKey(session, call), pendingKey(session, call)
	if call == "" {
		last = session + "!"
	}
	var id ID
	var summary, text []byte
	err = s.transact(func(t *transaction) {
		const query = "SELECT id, summary, manifest FROM changes JOIN manifests USING (id) WHERE pending BETWEEN ? AND ? ORDER BY pending, id"
		t.each(query, []any{first, last}, []any{&id, &summary, &text}, func() {
			var m manifest
			c, err := decodeChange(id, summary)
			if err == nil && json.Unmarshal(text, &m) == nil {
				all = append(all, s.resume(c, m))
			}
		})
	})
	return all, err
}

func (s *Store) resume(c *Change, m manifest) *Pending {
	p := &Pending{Change: *c, store: s, targets: m.Targets, before: map[string]state{}, problems: m.Problems, opaque: c.NotUndoable}
	for _, e := range m.Entries {
		p.before[string(e.Path)] = e.Before
	}
	return p
}

// Finish records what has changed since Begin. A change that did nothing is
// dropped, and then its ID is zero.
func (p *Pending) Finish() error {
	defer p.store.wake()
	return p.finish(func(*transaction) {})
}

// Changed reports whether the files differ from what Begin kept.
func (p *Pending) Changed() bool {
	db, err := p.store.database()
	return err != nil || len(p.compare(p.look(db.blobs))) > 0
}

// Drop forgets a change whose call did not run.
func (p *Pending) Drop() error { return p.store.transact(func(t *transaction) { t.remove(p.ID) }) }

// Detach leaves the change unfinished for good: its call has ended, and its work has not.
func (p *Pending) Detach() error {
	defer p.store.wake()
	p.Status = Unfinished
	return p.store.transact(func(t *transaction) { t.update(&p.Change, nil) })
}

// Shelve hides a change whose call seems not to have run. Should the call end
// after all, Unfinished still finds it.
func (p *Pending) Shelve() error {
	p.Status = shelved
	return p.store.transact(func(t *transaction) {
		if t.isPending(p.ID) { // its call may have ended just now
			t.update(&p.Change, pendingKey(p.Session, p.Call))
		}
	})
}

// look reads the files as they are now.
func (p *Pending) look(b *blobs) *snapshot {
	now := newSnapshot(b, maxBytes)
	var kept []target
	for _, t := range p.targets {
		if was := p.before[string(t.Path)]; was.Kind == unknown {
			now.stamp(string(t.Path))
		} else {
			kept = append(kept, t)
		}
	}
	return now.add(kept...)
}

func (p *Pending) finish(also func(*transaction)) error {
	db, err := p.store.database()
	if err != nil {
		return err
	}
	after := p.look(db.blobs)
	entries := p.compare(after)
	p.describe(entries, after, db.blobs)
	// What is there now is kept only for the diff, and must not push out what was there before.
	needed, room := map[string][]byte{}, p.store.settings.Load().MaxBytes
	for _, e := range withoutMoves(entries) {
		needed[e.After.Content] = after.contents[e.After.Content]
		room -= e.Before.Size + e.After.Size
	}
	maps.DeleteFunc(needed, func(_ string, content []byte) bool { return content == nil || room < 0 })
	return p.store.transact(func(t *transaction) {
		if len(entries) == 0 && p.NotUndoable == "" {
			t.remove(p.ID)
			p.ID = 0
		} else if t.update(&p.Change, nil) {
			t.removeManifest(p.ID)
			t.putManifest(p.ID, manifest{Entries: entries})
			t.keep(p.ID, needed)
			also(t)
		}
	})
}

// compare returns the paths that differ now, in order. A folder that could not
// be looked into may differ.
func (p *Pending) compare(after *snapshot) (entries []entry) {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(p.before)), maps.Keys(after.states))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		was, now := p.before[path], after.states[path]
		unseen := was.Kind == unknown && was.Mode.IsDir()
		if (unseen || !was.same(now)) && !insideUnknown(p.before, path) {
			if insideUnknown(after.states, path) {
				now = state{Kind: unknown}
			}
			entries = append(entries, entry{rawPath(path), was, now})
		}
	}
	return entries
}

// describe fills in what a list shows.
func (p *Pending) describe(entries []entry, after *snapshot, b *blobs) {
	var problems []string
	for _, e := range entries {
		if e.Before.Kind == unknown {
			problems = append(problems, p.problems[string(e.Path)])
		}
	}
	if p.opaque != "" {
		problems = append(problems, p.opaque)
	}
	p.NotUndoable, p.Paths = summarize(problems), topmost(entries)
	switch {
	case len(restorable(entries)) == 0:
		p.Status = NotUndoable
	case p.NotUndoable != "":
		p.Status = Partial
	default:
		p.Status = Undoable
	}
	for _, e := range withoutMoves(entries) {
		old, known := p.contents[e.Before.Content]
		if !known && e.Before.Kind == file {
			old, _ = b.read(e.Before.Content) // an undo reports it
		}
		if e.Before.Kind != unknown && e.After.Kind != unknown {
			added, removed := countLines(old, after.contents[e.After.Content])
			p.Added += added
			p.Removed += removed
		}
	}
}

// topmost names what has changed, first what has gone. A folder stands for all
// that is in it, unless that is one thing.
func topmost(entries []entry) []string {
	inside, changed := map[string][]string{}, map[string]bool{}
	for _, e := range entries {
		path := string(e.Path)
		changed[path] = true
		inside[filepath.Dir(path)] = append(inside[filepath.Dir(path)], path)
	}
	var gone, others []string
	for _, e := range entries {
		path := string(e.Path)
		if changed[filepath.Dir(path)] {
			continue
		}
		for len(inside[path]) == 1 {
			path = inside[path][0]
		}
		if e.After.Kind == absent {
			gone = append(gone, path)
		} else {
			others = append(others, path)
		}
	}
	return append(gone, others...)
}
