package stateguard

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/store/event"
)

// uncertain is the sum of a file that changed while it was read. No content has it.
var uncertain = localfs.Sum{0: 1}

// read takes each file's state before the server reads it, so that a change
// which comes after the server's read never passes as seen.
func (s *Stage) read(ctx context.Context, c *call.Call, paths []string, next call.Handler) *call.Result {
	began := viewOf(c.Session).mark()
	before := make([]version, len(paths))
	for i, path := range paths {
		before[i] = s.manifest.glance(path)
	}
	r := next(ctx, c)
	for i, path := range paths {
		seen := before[i]
		if seen.Exists && (!r.OK() || !seen.IsFile()) {
			continue
		}
		if after, _ := localfs.StampOf(path); after != seen.Stamp && r.OK() {
			seen.Sum = uncertain
		}
		s.remember(c, path, seen.Sum, began)
	}
	return r
}

// write refuses a call that names a file which has changed since the session saw it.
func (s *Stage) write(ctx context.Context, c *call.Call, paths []string, next call.Handler) *call.Result {
	view, limit := viewOf(c.Session), s.current.Load().MaxTrackedFiles
	view.inherit.Do(func() { view.adopt(s.journal.load(c.Session, limit), limit) })
	files := view.known(paths)
	for _, file := range files {
		if now := s.manifest.reread(file.path); view.isStale(file, now) {
			return s.refuse(c, file.path, now)
		}
	}
	view.writing(files, +1)
	defer view.writing(files, -1)
	folders := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		stamp, _ := localfs.StampOf(path)
		return !stamp.Mode.IsDir()
	})
	r := next(ctx, c)
	if r.Outcome != event.OutcomeOK && r.Outcome != event.OutcomeError {
		return r // it may still be running, so what it did is not known
	}

	view.afterWrite.Lock()
	defer view.afterWrite.Unlock()
	for _, file := range files {
		s.wrote(c, file.path)
	}
	// What the session moved or removed with a folder is its own doing too.
	for _, path := range view.inside(folders) {
		if _, exists := localfs.StampOf(path); !exists {
			s.wrote(c, path)
		}
	}
	if len(paths) == 1 && len(files) == 0 && r.OK() {
		content, ok := access.Content(c)
		if sum := localfs.Sum(sha256.Sum256(content)); ok && s.manifest.reread(paths[0]).Sum == sum {
			view.authored(paths[0], sum, limit)
		}
	}
	return r
}

// wrote records what a call has left of a known file.
func (s *Stage) wrote(c *call.Call, path string) {
	now := s.manifest.reread(path)
	if !now.Exists {
		s.follow(c, path)
	}
	s.remember(c, path, now.Sum, ownWrite)
}

// follow carries what the session has read of a file that is gone to its new
// name, if the call moved it or its folder.
func (s *Stage) follow(c *call.Call, gone string) {
	for _, file := range c.Access.Files {
		if file.MovedTo == "" || !localfs.Within(gone, file.Path) {
			continue
		}
		if moved := file.MovedTo + strings.TrimPrefix(gone, file.Path); s.manifest.reread(moved).IsFile() {
			s.remember(c, moved, viewOf(c.Session).sumOf(gone), ownWrite)
		}
	}
}

// remember records that c's session knows this content of a file, or, by the
// zero sum, that there is none.
func (s *Stage) remember(c *call.Call, path string, sum localfs.Sum, began uint64) {
	if viewOf(c.Session).record(path, sum, began, s.current.Load().MaxTrackedFiles) {
		s.journal.note(c.Session, path, sum)
	}
}

func (s *Stage) refuse(c *call.Call, path string, now version) *call.Result {
	message := fmt.Sprintf("%s has changed since you read it or wrote it, and this call could undo that change. Read the file again, then retry.", path)
	if !now.IsFile() { // it cannot be read again, so being told once has to do
		s.remember(c, path, now.Sum, ownWrite)
		message = fmt.Sprintf("%s has been removed since you read it. Repeat the call if it should exist again.", path)
	}
	return c.Refuse(event.Note{Guard: guard, Event: event.StaleWrite, Message: message})
}
