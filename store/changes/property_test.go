package changes

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// step is a change as the model knows it: the whole folder on both sides.
type step struct {
	id            ID
	before, after map[string]string
}

func (s step) touched() (names []string) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(s.before)), slices.Collect(maps.Keys(s.after))) {
		if s.before[name] != s.after[name] {
			names = append(names, name)
		}
	}
	return names
}

// model runs calls, outside edits and undos on a real folder.
type model struct {
	*rig
	steps   []step
	counter int
}

func (m *model) name(t *rapid.T) string {
	return filepath.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a.b", "c"}), 1, 3).Draw(t, "name")...)
}

// edit draws something to do to some paths. It may fail, as a tool's call may.
func (m *model) edit(t *rapid.T) (do func(), names []string) {
	name, other := m.name(t), m.name(t)
	m.counter++
	content := []byte(fmt.Sprint("content ", m.counter))
	switch path := m.at(name); rapid.IntRange(0, 6).Draw(t, "edit") {
	case 0:
		return func() { _ = os.Rename(path, m.at(other)) }, []string{name, other}
	case 1:
		return func() { _ = os.RemoveAll(path) }, []string{name}
	case 2:
		return func() { _ = os.Symlink("/nowhere/"+string(content), path) }, []string{name}
	case 3:
		return func() { _ = os.Chmod(path, 0o700) }, []string{name}
	default:
		return func() { _ = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)) }, []string{name}
	}
}

func (m *model) call(t *rapid.T) {
	do, names := m.edit(t)
	before := m.tree()
	c := m.rig.call(do, names...)
	after := m.tree()
	if (c.ID == 0) != maps.Equal(before, after) {
		t.Fatalf("change %d for\n%q →\n%q", c.ID, before, after)
	}
	if c.ID != 0 {
		m.steps = append(m.steps, step{c.ID, before, after})
	}
}

func (m *model) outsideEdit(t *rapid.T) {
	do, _ := m.edit(t)
	do()
}

func (m *model) undoOne(t *rapid.T) {
	if len(m.steps) == 0 {
		return
	}
	s, force := m.steps[len(m.steps)-1-rapid.IntRange(0, len(m.steps)-1).Draw(t, "age")], rapid.Bool().Draw(t, "force")
	before := m.tree()
	was, _ := m.Get(t.Context(), s.id)
	undo, err := m.undo(force, s.id)
	after := m.tree()
	if err != nil {
		if !maps.Equal(before, after) || maps.Equal(before, s.after) && was.Status != Undone {
			t.Fatalf("%v, and\n%q became\n%q", err, before, after)
		}
		return
	}
	for _, name := range s.touched() {
		stays := s.before[name] == "" && strings.HasPrefix(after[name], "d") // for others' files in it
		if after[name] != s.before[name] && !stays {
			t.Fatalf("%s is %q, not %q", name, after[name], s.before[name])
		}
	}
	done := step{undo.ID, before, after}
	for _, name := range done.touched() {
		if !force && before[name] != "" && before[name] != s.after[name] {
			t.Fatalf("without force it replaced %s, %q", name, before[name])
		}
	}
	// Nothing is lost: what the undo replaced comes back with its own undo.
	redo, err := m.undo(false, undo.ID)
	if err != nil || !maps.Equal(m.tree(), before) {
		t.Fatalf("%v: the undo's undo gave\n%q, not\n%q", err, m.tree(), before)
	}
	done.id = 0
	if again, err := m.undo(false, redo.ID); err == nil {
		done.id = again.ID
	}
	if !maps.Equal(m.tree(), after) {
		t.Fatalf("the third undo gave\n%q, not\n%q", m.tree(), after)
	}
	m.steps = append(m.steps, done)
}

// session makes several calls, and undoes them at once.
func (m *model) session(t *rapid.T) {
	before, first := m.tree(), len(m.steps)
	for range rapid.IntRange(2, 6).Draw(t, "calls") {
		m.call(t)
	}
	var ids []ID
	for _, s := range m.steps[first:] {
		ids = append(ids, s.id)
	}
	_, err := m.undo(false, ids...)
	if err != nil && !errors.Is(err, ErrNothingToUndo) || !maps.Equal(m.tree(), before) {
		t.Fatalf("%v: the session's undo gave\n%q, not\n%q", err, m.tree(), before)
	}
	m.steps = m.steps[:first]
}

func TestNoContentIsEverLost(t *testing.T) {
	r := newRig(t)
	rapid.Check(t, func(t *rapid.T) {
		r.check(errors.Join(os.RemoveAll(r.root), os.Mkdir(r.root, 0o700)))
		m := &model{rig: r}
		actions := []func(*rapid.T){m.call, m.call, m.call, m.outsideEdit, m.outsideEdit, m.undoOne, m.undoOne, m.session}
		for range 16 {
			actions[rapid.IntRange(0, len(actions)-1).Draw(t, "action")](t)
		}
	})
}
