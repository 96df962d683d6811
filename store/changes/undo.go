package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spine/store/event"
)

// Conflict is the error of an undo that would replace what others have done
// since. It lists the reasons. Force overrides it.
type Conflict []string

func (c Conflict) Error() string { return summarize(slices.Clone(c)) }

// ErrNothingToUndo says that the files are as the undo would leave them.
var ErrNothingToUndo = errors.New("there is nothing to put back: the files are as they were before")

// UndoOptions says how to undo.
type UndoOptions struct {
	Force bool
	By    string // the account
	Via   string // through what: "in the cockpit"
	// Commit puts the undo into the trail. Nothing is touched if it fails.
	Commit func(event.Event) error
}

// Undo puts back what was there before some changes, all or nothing. It keeps
// what it replaces, as a change of its own, which it returns.
func (s *Store) Undo(ctx context.Context, ids []ID, options UndoOptions) (*Change, error) {
	u, err := s.plan(ctx, ids)
	if err != nil {
		return nil, err
	}
	if len(u.conflicts) > 0 && !options.Force {
		return nil, u.conflicts
	}
	restore, err := stage(u.blobs, u.now.states, u.wanted)
	defer restore.cleanUp()
	if err != nil {
		return nil, err
	}
	p, err := s.begin(u.record(options.By), u.targets, u.now)
	if err != nil {
		return nil, fmt.Errorf("cannot keep what the undo would replace: %w", err)
	}
	err = options.Commit(trailRow(&p.Change, options))
	if err == nil {
		err = u.checkUnchanged()
	}
	if err != nil {
		return nil, errors.Join(err, p.Drop())
	}
	if err := restore.apply(); err != nil {
		return nil, errors.Join(err, u.rollBack(p))
	}
	restore.cleanUp()
	err = p.finish(func(t *transaction) { t.markUndone(&p.Change, true) })
	return &p.Change, err
}

// undo is the plan for one.
type undo struct {
	blobs     *blobs
	changes   []*Change // newest first
	targets   []target
	now       *snapshot
	wanted    map[string]state // only where that differs from now
	conflicts Conflict
}

func (s *Store) plan(ctx context.Context, ids []ID) (*undo, error) {
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	u := &undo{blobs: db.blobs, now: newSnapshot(db.blobs, maxBytes), wanted: map[string]state{}}
	for _, id := range slices.Backward(slices.Compact(slices.Sorted(slices.Values(ids)))) {
		c, m, err := s.load(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case c.Status == NotUndoable:
			return nil, fmt.Errorf("change %s is not undoable: %s", id, c.NotUndoable)
		case c.Status == Undone:
			return nil, fmt.Errorf("change %s is undone already; 'spine undo %s' brings it back", id, c.UndoneBy)
		}
		if m.Targets != nil { // whatever it has made so far
			p := s.resume(c, m)
			m.Entries = append(m.Entries, made(p.compare(p.look(db.blobs)), m.Entries)...)
		}
		u.takeBack(c, restorable(m.Entries), m.Targets != nil)
	}
	maps.DeleteFunc(u.wanted, func(path string, wanted state) bool { return wanted.same(u.now.states[path]) })
	return u, u.checkFolders()
}

// made returns the entries of found whose paths are not among known.
func made(found, known []entry) []entry {
	seen := map[rawPath]bool{}
	for _, e := range known {
		seen[e.Path] = true
	}
	return slices.DeleteFunc(found, func(e entry) bool { return seen[e.Path] })
}

func (u *undo) look(targets ...target) {
	u.targets = append(u.targets, targets...)
	u.now.add(targets...)
}

// takeBack adds one change to the plan, after all that are newer.
func (u *undo) takeBack(c *Change, entries []entry, unfinished bool) {
	u.changes = append(u.changes, c)
	for _, e := range entries {
		path := string(e.Path)
		current, planned := u.wanted[path]
		if !planned {
			u.look(target{Path: e.Path})
			current = u.now.states[path]
		}
		switch {
		case current.same(e.Before):
		case unfinished:
			u.conflict("the end of change %s was not seen, so others may have changed %s too", c.ID, path)
		case current.same(e.After):
		case current.Kind == absent:
			u.conflict("%s has been removed since change %s", path, c.ID)
		default:
			u.conflict("%s has changed since change %s", path, c.ID)
		}
		u.wanted[path] = e.Before
	}
}

func (u *undo) conflict(format string, args ...any) {
	u.conflicts = append(u.conflicts, fmt.Sprintf(format, args...))
}

// checkFolders fits the plan to what has become of the folders around its paths.
func (u *undo) checkFolders() error {
	var occupied string
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(u.wanted))) {
		wanted := u.wanted[path]
		if wanted.Kind != absent {
			if err := u.needFolder(filepath.Dir(path)); err != nil {
				return fmt.Errorf("%s cannot be put back: %w", path, err)
			}
		}
		if u.now.states[path].Kind != folder || wanted.Kind == folder || !u.holdsOthers(path) {
			continue
		}
		if wanted.Kind == absent { // it stays, for their sake
			occupied = cmp.Or(occupied, path)
			delete(u.wanted, path)
			continue
		}
		u.conflict("the folder %s has gained files since", path)
		u.look(target{rawPath(path), true})
		for inner, now := range u.now.states {
			if inner == path && now.Kind == unknown || strings.HasPrefix(inner, path+string(filepath.Separator)) && now.Kind != absent {
				u.wanted[inner] = state{}
			}
		}
	}
	for path := range u.wanted {
		if u.now.states[path].Kind == unknown {
			return fmt.Errorf("the undo would destroy what is there now, and %s. Move it away first", u.now.problems[path])
		}
	}
	switch {
	case len(u.wanted) > 0:
		return nil
	case occupied != "":
		return fmt.Errorf("the folder %s has gained files since; undo or remove those first", occupied)
	}
	return ErrNothingToUndo
}

// needFolder sees to it that dir will be a folder.
func (u *undo) needFolder(dir string) error {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, seen := u.now.states[dir]; !seen {
			u.look(target{Path: rawPath(dir)})
		}
		now := u.now.states[dir]
		wanted, planned := u.wanted[dir]
		switch {
		case planned && wanted.Kind == folder:
		case now.Kind == folder && wanted.Kind == absent:
			delete(u.wanted, dir)
			return nil
		case wanted.Kind == absent && (planned || now.Kind == absent):
			u.wanted[dir] = state{Kind: folder, Mode: 0o755, inode: inode{UID: os.Getuid(), GID: os.Getgid()}}
		default:
			return fmt.Errorf("%s is not a folder any more", dir)
		}
	}
	return nil
}

// holdsOthers reports whether a folder has anything in it that the plan does not remove.
func (u *undo) holdsOthers(dir string) bool {
	items, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(items, func(item os.DirEntry) bool {
		wanted, planned := u.wanted[filepath.Join(dir, item.Name())]
		return !planned || wanted.Kind != absent
	})
}

// checkUnchanged looks once more, since keeping and staging take time.
func (u *undo) checkUnchanged() error {
	again := newSnapshot(u.blobs, maxBytes)
	for path := range u.wanted {
		if !again.add(target{Path: rawPath(path)}).states[path].same(u.now.states[path]) {
			return fmt.Errorf("%s is being changed right now; nothing was undone", path)
		}
	}
	return nil
}

// rollBack takes back the part of an undo that was done before it failed.
func (u *undo) rollBack(p *Pending) error {
	now, wanted := newSnapshot(u.blobs, maxBytes), map[string]state{}
	for path := range u.wanted {
		if was := u.now.states[path]; !was.same(now.add(target{Path: rawPath(path)}).states[path]) {
			wanted[path] = was
		}
	}
	restore, err := stage(u.blobs, now.states, wanted)
	if err == nil {
		err = restore.apply()
	}
	restore.cleanUp()
	if err != nil {
		return fmt.Errorf("a part was undone, which is change %s: %w", p.ID, errors.Join(err, p.finish(func(*transaction) {})))
	}
	return p.Drop()
}

// record starts the change that the undo is.
func (u *undo) record(by string) Change {
	c := Change{Time: time.Now(), Project: u.changes[0].Project, Client: by, Server: "spine", Tool: "undo", Paths: slices.Sorted(maps.Keys(u.wanted))}
	for _, undone := range u.changes {
		c.Undoes = append(c.Undoes, undone.ID)
	}
	return c
}

func trailRow(c *Change, options UndoOptions) event.Event {
	verb := "undid"
	if options.Force {
		verb = "forced the undo of"
	}
	return event.Event{
		Type: event.Undo, Time: c.Time, Project: c.Project, Server: c.Server, Tool: c.Tool,
		Message: fmt.Sprintf("%s %s %s %s, as change %s: %s", options.By, verb, Names(c.Undoes), options.Via, c.ID, summarize(slices.Clone(c.Paths))),
	}
}

// Names writes ids for a sentence: "change 7", "changes 9, 8, 7", or "40 changes from 7 to 52".
func Names(ids []ID) string {
	switch {
	case len(ids) == 1:
		return "change " + ids[0].String()
	case len(ids) > 12:
		return fmt.Sprintf("%d changes from %s to %s", len(ids), slices.Min(ids), slices.Max(ids))
	}
	return "changes " + strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")
}

// markUndone notes on the changes that by undoes whether by is in force. To undo an undo brings its changes back.
func (t *transaction) markUndone(by *Change, inForce bool) {
	for _, id := range by.Undoes {
		c := t.get(id)
		if c == nil {
			continue
		}
		switch {
		case inForce:
			c.Status, c.UndoneBy = Undone, by.ID
		case t.isUnfinished(id):
			c.Status, c.UndoneBy = Unfinished, 0
		case c.NotUndoable != "":
			c.Status, c.UndoneBy = Partial, 0
		default:
			c.Status, c.UndoneBy = Undoable, 0
		}
		t.update(c, nil)
		t.markUndone(c, !inForce)
	}
}

func (t *transaction) isUnfinished(id ID) (unfinished bool) {
	const query = "SELECT CAST(manifest AS TEXT) -> 'targets' IS NOT NULL FROM manifests WHERE id = ?"
	t.each(query, []any{id}, []any{&unfinished}, func() {})
	return unfinished
}
