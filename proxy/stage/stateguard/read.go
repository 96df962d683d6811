package stateguard

import (
	"context"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// uncertain is the sum of a file whose content the session cannot be said to know. No content has it.
var uncertain = localfs.Sum{0: 1}

// read takes each file's state before the server reads it, so that a change
// which comes after the server's read never passes as seen.
func (s *Stage) read(ctx context.Context, c *call.Call, files []call.File, next call.Handler) *call.Result {
	began := viewOf(c.Session).mark()
	before := make([]version, len(files))
	for i, file := range files {
		before[i] = s.manifest.glance(file.Path)
	}
	r := next(ctx, c)
	for i, file := range files {
		seen := observation{sum: before[i].Sum, began: began}
		if before[i].Exists && (!r.OK() || !before[i].IsFile()) {
			continue
		}
		if after, _ := localfs.StampOf(file.Path); after != before[i].Stamp && r.OK() {
			seen.sum = uncertain
		}
		if file.Partial || r.Unread != nil {
			s.inherit(c.Session)
			seen.part = func() coverage { return coverageOf(file.Path, r.Body) }
		}
		seen.shortened = r.Unread != nil
		if !file.Partial {
			seen.pending = r.Unread
		}
		s.remember(c, file.Path, seen)
	}
	return r
}
