package stateguard

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/store/event"
)

// check refuses a call that could undo a change which its session has not seen.
func (s *Stage) check(c *call.Call, changes []call.File) *call.Result {
	if c.Phase == call.Before {
		return s.checkBuiltin(c, changes)
	}
	s.inherit(c.Session)
	view := viewOf(c.Session)
	for _, change := range changes {
		files := view.known([]string{change.Path})
		if len(files) == 0 {
			if stamp, exists := localfs.StampOf(change.Path); exists && stamp.Mode.IsRegular() && change.Op == call.OpCreate && !change.Operand {
				return refuse(c, "%s has just been created by someone else. Read it, then retry.", change.Path)
			}
			continue
		}
		now := s.manifest.reread(change.Path)
		switch view.admit(files[0], now, change) {
		case changedSince:
			if now.IsFile() {
				return refuse(c, "%s has changed since you read it or wrote it, and this call could undo that change. Read the file again, then retry.", change.Path)
			}
			s.remember(c, change.Path, observation{began: ownWrite}) // it cannot be read again, so being told once has to do
			return refuse(c, "%s has been removed since you read it. Repeat the call if it should exist again.", change.Path)
		case pagesUnread:
			return refuse(c, unreadPages, change.Path)
		case seenInPart:
			return refuse(c, "%s has changed since you last saw all of it, and replacing it could undo that change. Read the whole file, or make a targeted edit.", change.Path)
		}
	}
	return nil
}

const unreadPages = "you have seen only part of %s, and replacing it would lose the rest. Make a targeted edit, or first read all its pages with spine_recall."

func refuse(c *call.Call, format string, args ...any) *call.Result {
	return c.Refuse(event.Note{Guard: guard, Event: event.StaleWrite, Message: fmt.Sprintf(format, args...), Rule: configs.Setting{Key: "state_guard.enabled"}})
}

// write checks a call and runs it while no other session writes its files.
func (s *Stage) write(ctx context.Context, c *call.Call, changes []call.File, next call.Handler) *call.Result {
	var paths, folders []string
	for _, change := range changes {
		paths = append(paths, change.Path)
		if change.Mode.IsDir() {
			folders = append(folders, change.Path)
		}
	}
	if !c.Access.Opaque && len(folders) < len(paths) { // a command may run for hours
		if c.Caller != nil {
			c.Caller.AwaitTurn(c.Tool.Server) // or a later call of this client could take the lock first
		}
		unlock, err := lockPaths(ctx, s.current.Load().locks(), paths)
		if err != nil {
			return refuse(c, "another call is still writing %s. Read it again when that is done, then retry.", paths[0])
		}
		defer unlock()
	}
	if refusal := s.check(c, changes); refusal != nil {
		return refusal
	}
	view := viewOf(c.Session)
	files := view.known(paths)
	view.writing(files, +1)
	defer view.writing(files, -1)
	r := next(ctx, c)
	if r.Outcome != event.OutcomeOK && r.Outcome != event.OutcomeError {
		return r // it may still be running, so what it did is not known
	}

	view.afterWrite.Lock()
	defer view.afterWrite.Unlock()
	for _, change := range changes {
		isKnown := slices.ContainsFunc(files, func(file known) bool { return file.path == change.Path })
		isLanding := slices.ContainsFunc(changes, func(source call.File) bool { return source.MovedTo == change.Path })
		if !isLanding && (isKnown || r.OK() && !change.Operand) {
			s.wrote(c, change.Path)
		}
	}
	// What the session moved or removed with a folder is its own doing too.
	for _, path := range view.inside(folders) {
		if _, exists := localfs.StampOf(path); !exists {
			s.wrote(c, path)
		}
	}
	return r
}

// wrote records what a call has left of a file.
func (s *Stage) wrote(c *call.Call, path string) {
	now := s.manifest.reread(path)
	if !now.Exists {
		s.follow(c, path)
	}
	content, ok := access.Content(c)
	s.remember(c, path, observation{sum: now.Sum, began: ownWrite, authored: ok && now.Sum == sha256.Sum256(content)})
}

// follow carries what the session knows of a file that is gone to its new
// name, if the call moved it or its folder.
func (s *Stage) follow(c *call.Call, gone string) {
	for _, file := range c.Access.Files {
		if file.MovedTo == "" || !localfs.Within(gone, file.Path) {
			continue
		}
		moved := file.MovedTo + strings.TrimPrefix(gone, file.Path)
		if s.manifest.reread(moved).IsFile() {
			s.journal.note(c.Session, moved, viewOf(c.Session).rename(gone, moved))
		}
	}
}

// remember records what c's session now knows of a file.
func (s *Stage) remember(c *call.Call, path string, seen observation) {
	if sum, news := viewOf(c.Session).record(path, seen, s.current.Load().MaxTrackedFiles); news {
		s.journal.note(c.Session, path, sum)
	}
}

// inherit gives a session, once, what its client knew before this proxy started.
func (s *Stage) inherit(session *call.Session) {
	view, limit := viewOf(session), s.current.Load().MaxTrackedFiles
	view.inherit.Do(func() { view.adopt(s.journal.load(session, limit), limit) })
}
