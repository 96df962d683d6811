package app

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"spine/store/changes"
	"spine/store/event"
)

// edit changes a file of the project ~/shop, as a call would.
func (r *rig) edit(name, before, after string) (*changes.Change, string) {
	path := r.write("shop/"+name, before)
	p, err := r.changes.Begin(changes.Change{
		Time: time.Now(), Project: filepath.Join(r.home, "shop"), Session: "s1", Client: "claude-code", Server: "builtin", Tool: "Edit",
	}, []string{path})
	r.write("shop/"+name, after)
	if err != nil || p.Finish() != nil {
		r.Fatal(err)
	}
	return &p.Change, path
}

func (r *rig) fileHas(path, want string) {
	r.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		r.Errorf("%s has %q, not %q", path, got, want)
	}
}

func TestTheChangesScreen(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {160, 48}} {
		inRig(t, busyConfig, func(r *rig) {
			r.open(size[0], size[1])
			r.attach("p1", 4101, "claude-code")
			r.press("8")
			r.shows("Nothing has been changed")
			r.changes.Record(changes.Change{Time: time.Now(), Session: "s2", Client: "codex", Server: "github", Tool: "create_issue",
				NotUndoable: "its effect is elsewhere", Arguments: `{"title":"Bug"}`})
			r.edit("db.go", "package db\n\n// Old.\nconst password = \"hunter2\"\n", "package db\n\n// New.\nconst password = \"hunter2\"\n")
			r.press("8")
			r.golden("changes")
			r.press("j", "u")
			r.shows("cannot undo: its effect is elsewhere")
		})
	}
}

func TestACallLeadsToItsChangeAndAKeyUndoesIt(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		change, path := r.edit("a.txt", "old\n", "new\n")
		r.edit("b.txt", "1\n", "2\n")
		row := call(1, "builtin", "Edit", "{}")
		row.Notes = []event.Note{{Guard: "changes", Message: changes.NoteOf(change)}}
		r.record(row)
		r.open(160, 48)
		r.press("2", "C")
		r.shows("- old", "+ new")
		r.hides("b.txt")

		r.write("shop/a.txt", "by hand\n")
		r.press("u", "enter")
		r.shows("has changed since change 1")
		r.fileHas(path, "by hand\n")
		r.press("u", "enter")
		r.fileHas(path, "old\n")
		r.shows("undone by change 3")
		r.press("esc", "u", "enter")
		r.fileHas(path, "by hand\n")
	})
}
