package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/store"
	"spine/store/event"
)

// rig is a store, and a folder for calls to work in.
type rig struct {
	*Store
	t    *testing.T
	root string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Setenv("SPINE_HOME", t.TempDir())
	root, _ := filepath.EvalSymlinks(t.TempDir())
	r := &rig{Open(configs.Default().Changes), t, root}
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) at(name string) string { return filepath.Join(r.root, name) }

func (r *rig) write(name, content string) {
	r.t.Helper()
	r.check(errors.Join(os.MkdirAll(filepath.Dir(r.at(name)), 0o755), os.WriteFile(r.at(name), []byte(content), 0o644)))
}

// call does something to the named paths, as a tool would.
func (r *rig) call(do func(), names ...string) *Change {
	r.t.Helper()
	p := r.start(names...)
	do()
	r.check(p.Finish())
	return &p.Change
}

func (r *rig) start(names ...string) *Pending {
	r.t.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, r.at(name))
	}
	p, err := r.Begin(Change{Time: time.Now(), Session: "s", Call: "c", Tool: "write_file"}, paths)
	r.check(err)
	return p
}

func (r *rig) undo(force bool, ids ...ID) (*Change, error) {
	return r.Undo(r.t.Context(), ids, UndoOptions{Force: force, Commit: func(event.Event) error { return nil }})
}

// tree describes all that is in the folder, by means of its own.
func (r *rig) tree() map[string]string {
	all := map[string]string{}
	r.check(filepath.Walk(r.root, func(path string, info fs.FileInfo, err error) error {
		content, _ := os.Readlink(path)
		if err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		if err == nil && path != r.root {
			all[filepath.ToSlash(path[len(r.root)+1:])] = info.Mode().String() + " " + content
		}
		return err
	}))
	return all
}

func (r *rig) wantTree(want map[string]string) {
	r.t.Helper()
	if got := r.tree(); !maps.Equal(got, want) {
		r.t.Fatalf("the folder has\n%q, not\n%q", got, want)
	}
}

func (r *rig) wantError(err error, text string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		r.t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func TestAnUndoPutsBackBytesModesAndLinksAndCanBeUndone(t *testing.T) {
	r := newRig(t)
	r.write("tree/bin/run", "#!/bin/sh\x00\xff")
	r.write("tree/not\xffutf8", "")
	r.check(errors.Join(os.Chmod(r.at("tree/bin/run"), 0o750), os.Symlink("bin/run", r.at("tree/link")), os.Mkdir(r.at("tree/empty"), 0o710)))
	before := r.tree()
	c := r.call(func() {
		r.check(os.RemoveAll(r.at("tree")))
		r.write("tree", "a file now\n")
		r.write("new/deep/file", "x\n")
	}, "tree", "new/deep/file")
	after := r.tree()
	if want := []string{r.at("new/deep/file"), r.at("tree")}; !slices.Equal(c.Paths, want) || c.Added != 2 {
		t.Errorf("listed as %+v", c)
	}
	id := c.ID
	for i, want := range []map[string]string{before, after, before} {
		undo, err := r.undo(false, id)
		r.check(err)
		r.wantTree(want)
		id = undo.ID
		if now, _ := r.Get(t.Context(), c.ID); (now.Status == Undone) != (i != 1) {
			t.Errorf("after %d undos the change is %s", i+1, now.Status)
		}
	}
}

func TestHardLinksSurviveAnUndo(t *testing.T) {
	r := newRig(t)
	r.write("a", "old")
	r.check(os.Link(r.at("a"), r.at("twin")))
	written := r.call(func() { r.write("a", "new and longer") }, "a")
	moved := r.call(func() { r.check(os.Rename(r.at("a"), r.at("b"))) }, "a", "b")
	for _, c := range []*Change{moved, written} {
		_, err := r.undo(false, c.ID)
		r.check(err)
	}
	a, _ := os.Stat(r.at("a"))
	twin, _ := os.Stat(r.at("twin"))
	if !os.SameFile(a, twin) || !strings.HasSuffix(r.tree()["twin"], " old") {
		t.Errorf("the link is broken: %q", r.tree())
	}
}

func TestAnUndoIsAllOrNothing(t *testing.T) {
	r := newRig(t)
	r.write("a", "a0")
	r.write("dir/b", "b0")
	c := r.call(func() { r.write("a", "a1"); r.write("dir/b", "b1") }, "a", "dir/b")
	after := r.tree()

	_, err := r.Undo(t.Context(), []ID{c.ID}, UndoOptions{Commit: func(event.Event) error { return errors.New("no trail") }})
	r.wantError(err, "no trail")
	r.wantTree(after)

	r.check(errors.Join(os.Rename(r.at("dir"), r.at("elsewhere")), os.Symlink("elsewhere", r.at("dir"))))
	linked := r.tree()
	_, err = r.undo(true, c.ID)
	r.wantError(err, "not a folder any more")
	r.wantTree(linked)

	r.check(errors.Join(os.Remove(r.at("dir")), os.Rename(r.at("elsewhere"), r.at("dir"))))
	r.check(os.WriteFile(r.db.blobs.path(r.db.blobs.name([]byte("b0"))), bytes.Repeat([]byte("?"), 30), 0o600))
	_, err = r.undo(false, c.ID)
	r.wantError(err, "damaged")
	r.wantTree(after)
}

func TestWhatIsTooLargeIsNotUndoableAndItsNewPlaceStays(t *testing.T) {
	r := newRig(t)
	r.Configure(configs.History{KeepDays: 1, MaxBytes: 10_000})
	r.write("huge/file", strings.Repeat("x", 10_001))
	r.write("huge/notes", "they move too")
	if reason := r.Unkeepable([]string{r.at("huge")}); !strings.Contains(reason, "over the 9.8 KiB") {
		t.Errorf("the reason is %q", reason)
	}
	c := r.call(func() { r.check(os.Rename(r.at("huge"), r.at("moved"))) }, "huge", "moved")
	_, err := r.undo(true, c.ID)
	r.wantError(err, "not undoable: "+r.at("huge"))

	r.write("small", "precious")
	before := r.tree()
	c = r.call(func() { r.write("small", strings.Repeat("y", 20_000)) }, "small")
	_, err = r.undo(false, c.ID)
	r.check(err)
	r.wantTree(before)
}

func TestTheSourcesOfAProjectThatIsTooLargeComeBack(t *testing.T) {
	r := newRig(t)
	r.Configure(configs.History{KeepDays: 1, MaxBytes: 20_000})
	for _, name := range []string{"app/.git/HEAD", "app/assets/logo", "app/web/src/main.ts", "app/z.md"} {
		r.write(name, name)
	}
	sources := r.tree()
	r.write("app/assets/film", strings.Repeat("x", 20_001))
	r.write("app/web/node_modules/a/index.js", strings.Repeat("x", 19_990))
	c := r.call(func() { r.check(os.RemoveAll(r.at("app"))) }, "app")
	if c.Status != Partial || !strings.Contains(c.NotUndoable, "film cannot be kept") || !strings.Contains(c.NotUndoable, "node_modules cannot be kept") {
		t.Errorf("listed as %+v", c)
	}
	undo, err := r.undo(false, c.ID)
	r.check(err)
	r.wantTree(sources)
	_, err = r.undo(false, undo.ID)
	r.check(err)
	r.wantTree(map[string]string{})
}

func TestAFolderThatIsTooLargeCostsTheOthersNothing(t *testing.T) {
	r := newRig(t)
	r.Configure(configs.History{KeepDays: 1, MaxBytes: 20_000})
	r.write("notes", "to be moved")
	r.write("src/main.go", strings.Repeat("y", 9000))
	want := r.tree()
	r.write("build/a", strings.Repeat("a", 15_000))
	r.write("build/b", strings.Repeat("b", 15_000))
	c := r.call(func() {
		r.check(errors.Join(os.RemoveAll(r.at("build")), os.RemoveAll(r.at("src")), os.Rename(r.at("notes"), r.at("renamed"))))
	}, "build", "notes", "renamed", "src")
	_, err := r.undo(false, c.ID)
	r.check(errors.Join(err, os.Remove(r.at("build"))))
	r.wantTree(want)
}

func TestAnotherProcessFinishesOrUndoesWhatOneBegan(t *testing.T) {
	r := newRig(t)
	r.write("a", "one\n")
	before := r.tree()
	first := r.start("a")
	r.write("a", "two\n")
	other := Open(configs.Default().Changes)
	defer other.Close()
	begun, err := other.Unfinished("s", "c")
	r.check(errors.Join(err, begun[0].Finish()))
	if c, _ := r.Get(t.Context(), first.ID); c.Status != Undoable || c.Added != 1 || c.Removed != 1 {
		t.Errorf("finished as %+v", c)
	}

	second := r.start("a", "made")
	r.write("a", "thr")
	r.write("made/x", "x")
	_, err = r.undo(false, second.ID, first.ID)
	r.wantError(err, "was not seen")
	undo, err := r.undo(true, second.ID, first.ID)
	r.check(err)
	r.wantTree(before)
	_, err = r.undo(false, undo.ID)
	if c, _ := r.Get(t.Context(), second.ID); err != nil || c.Status != Unfinished {
		t.Errorf("brought back as %+v: %v", c, err)
	}
}

func TestTheOldestGoFirstAndTheCountOfBytesHolds(t *testing.T) {
	r := newRig(t)
	r.Configure(configs.History{KeepDays: 1, MaxBytes: 50_000})
	var last *Change
	for i := range 20 {
		last = r.call(func() { r.write("a", strings.Repeat(fmt.Sprintf("%02d", i), 5000)) }, "a")
		r.call(func() {}, "a")
	}
	r.check(r.Prune())
	kept, err := r.List(t.Context(), Query{})
	r.check(err)
	blobs, _ := os.ReadDir(r.db.blobs.dir)
	if len(kept) != 3 || kept[0].ID != last.ID || len(blobs) != 4 {
		t.Fatalf("%d changes and %d contents are left", len(kept), len(blobs))
	}
	_, err = r.undo(false, kept[0].ID, kept[1].ID, kept[2].ID)
	r.check(err)

	r.Configure(configs.History{MaxBytes: 50_000})
	r.check(r.Prune())
	var total int
	r.check(r.db.pool.QueryRow("SELECT bytes FROM total").Scan(&total))
	blobs, _ = os.ReadDir(r.db.blobs.dir)
	if total != 0 || len(blobs) != 0 {
		t.Errorf("%d bytes and %d contents are left of nothing", total, len(blobs))
	}
}

func TestADeletedStoreStartsAnew(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	r := newRig(t)
	r.call(func() { r.write("a", "1") }, "a")
	r.closeQueue()
	r.check(os.RemoveAll(r.dir))
	_, err := r.undo(false, r.call(func() { r.write("a", "2") }, "a").ID)
	r.check(err)
}

func TestListAgreesWithTheFilterLanguage(t *testing.T) {
	r := newRig(t)
	for i := range 24 {
		r.Record(Change{
			Time: time.Now().Add(time.Duration(i-24) * time.Hour), Project: []string{"/w/Shop", "/w/café", ""}[i%3], Session: fmt.Sprint("s", i%2),
			Client: "codex", Server: "files", Tool: []string{"Write", "move_file"}[i/12], Paths: []string{fmt.Sprintf("/p/Ä%d.md", i)},
		})
	}
	r.check(r.Prune())
	for text, want := range map[string]int{
		"": 24, "project:shop": 8, "project:CAFÉ tool:move": 4, "-project:shop": 16, "ä1": 11, "-ä1": 13, "-shop": 24, "session:s1 since:390m": 3,
		"tool:write tool:move": 24, "status:not": 24, "status:undoable": 0, "guard:jail": 0, "client:claude": 0,
	} {
		filter, _ := store.ParseFilter(text)
		if found, err := r.List(t.Context(), Query{Filter: filter}); err != nil || len(found) != want {
			t.Errorf("%q finds %d, not %d: %v", text, len(found), want, err)
		}
	}
}

func TestLinesAreCountedInSmallAndLargeFiles(t *testing.T) {
	for _, size := range []int{10, 5000} {
		var lines []string
		for i := range size {
			lines = append(lines, fmt.Sprintf("line %d\n", i))
		}
		for _, at := range []int{2, size - 2} {
			changed := slices.Insert(slices.Clone(lines), at, "new\n", "newer\n")
			changed[0] = "first\n"
			added, removed := countLines([]byte(strings.Join(lines, "")), []byte(strings.Join(changed, "")))
			if added != 3 || removed != 1 {
				t.Errorf("%d lines, changed at %d: +%d -%d", size, at, added, removed)
			}
		}
	}
}

func TestADiffShowsLineEndsOnlyWhereTheyChange(t *testing.T) {
	r := newRig(t)
	for after, want := range map[string]string{"one\r\n2\r\n": " one\n-two\n+2\n", "one\r\ntwo\n": "-two\r\n+two\n"} {
		r.write("a", "one\r\ntwo\r\n")
		_, files, err := r.Diff(t.Context(), r.call(func() { r.write("a", after) }, "a").ID, strings.Clone)
		if err != nil || !strings.HasSuffix(files[0].Diff, want) {
			t.Errorf("got %q, %v", files, err)
		}
	}
}

func BenchmarkListWithoutAMatch(b *testing.B) {
	b.Setenv("SPINE_HOME", b.TempDir())
	s := Open(configs.Default().Changes)
	defer s.Close()
	err := s.transact(func(t *transaction) {
		for i := range 100_000 {
			t.insert(&Change{Time: time.Now(), Project: "/home/user/shop", Session: "fffd5i2y62dt", Client: "claude-code", Call: fmt.Sprint("call", i),
				Server: "files", Tool: "write_file", Effect: "write", Status: Undoable, Paths: []string{fmt.Sprintf("/home/user/shop/src/file%d.go", i)}}, nil)
		}
	})
	for b.Loop() && err == nil {
		_, err = s.List(b.Context(), Query{Filter: store.Filter{Words: []string{"nowhere"}}, Limit: 50})
	}
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkKeep100KiB(b *testing.B) {
	b.Setenv("SPINE_HOME", b.TempDir())
	s, path := Open(configs.Default().Changes), filepath.Join(b.TempDir(), "a")
	defer s.Close()
	content := bytes.Repeat([]byte("a line of a source file, or so.\n"), 3200)
	var spent time.Duration
	for i := 0; b.Loop(); i++ {
		began := time.Now()
		p, err := s.Begin(Change{Time: began}, []string{path})
		spent += time.Since(began)
		copy(content[i*32%len(content):], fmt.Sprint(i))
		_ = os.WriteFile(path, content, 0o600)
		began = time.Now()
		if err != nil || p.Finish() != nil {
			b.Fatal(err)
		}
		spent += time.Since(began)
	}
	b.ReportMetric(float64(spent.Microseconds())/float64(b.N), "µs/keep")
}
