package stateguard

import (
	"bytes"
	"context"

	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/wire"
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

// coverage is how much of a file its partial reads have shown. Servers number
// and cut lines in their own ways, so only the amount and the two ends are known.
type coverage struct {
	share       float64
	first, last bool
}

func (c coverage) plus(more coverage) coverage {
	return coverage{c.share + more.share, c.first || more.first, c.last || more.last}
}

func (c coverage) whole() bool { return c.share >= 1 && c.first && c.last }

func coverageOf(path string, result []byte) coverage {
	content, err := localfs.Head(path, localfs.MaxHashed)
	if err != nil {
		return coverage{}
	}
	content = bytes.TrimSpace(content)
	var shown []byte // the longest text, since structured content repeats it
	for s := range wire.Strings(result) {
		if s.End-s.Start > len(shown) {
			shown = result[s.Start:s.End]
		}
	}
	if shown == nil {
		return coverage{}
	}
	shown = wire.AppendText(nil, shown)
	first, _, _ := bytes.Cut(content, []byte("\n"))
	last := content[bytes.LastIndexByte(content, '\n')+1:]
	lineEnds := bytes.Count(content, []byte("\n")) + bytes.Count(content, []byte("\r"))
	return coverage{
		share: float64(len(shown)-bytes.Count(shown, []byte("\n"))) / float64(max(1, len(content)-lineEnds)),
		first: bytes.Contains(shown, bytes.TrimSpace(first)),
		last:  bytes.Contains(shown, bytes.TrimSpace(last)),
	}
}
