package stateguard

import (
	"spine/proxy/access"
	"spine/proxy/call"
)

// checkBuiltin keeps a client's own tool from writing a paged file back short. That
// is all that can be judged of it, since the client reads much that spine does not follow.
func (s *Stage) checkBuiltin(c *call.Call, changes []call.File) *call.Result {
	view := viewOf(c.Session)
	content, ok := access.Content(c)
	for _, change := range changes {
		for _, file := range view.known([]string{change.Path}) {
			now := s.manifest.reread(change.Path)
			if ok && change.Op == call.OpOverwrite && int64(len(content)) < now.Size/2 && view.hasUnreadPages(file, now) {
				return refuse(c, unreadPages, change.Path)
			}
			if !view.isStale(file, now) {
				view.expect(file, c.ID)
			}
		}
	}
	return nil
}

// noteBuiltin takes in what a client's own tool has done to files that the session knows from a server.
func (s *Stage) noteBuiltin(c *call.Call, r *call.Result) {
	view := viewOf(c.Session)
	for _, used := range c.Access.Files {
		for _, file := range view.known([]string{used.Path}) {
			switch {
			case used.Op.Changes() && view.expects(file, c.ID) && (r.OK() || c.Access.Opaque): // an edit fails if a person was quicker
				s.wrote(c, file.path)
			case used.Op == call.OpRead && r.OK():
				part := func() coverage { return coverageOf(file.path, r.Body) } // the client may have cut it
				s.remember(c, file.path, observation{sum: s.manifest.reread(file.path).Sum, began: file.since, part: part})
			}
		}
	}
}

func (v *view) expect(file known, call string) {
	v.lock()
	defer v.mu.Unlock()
	file.builtin = call
}

func (v *view) expects(file known, call string) bool {
	v.lock()
	defer v.mu.Unlock()
	return file.builtin == call
}
