package scan

import (
	"bytes"
	"runtime"
	"sync/atomic"
)

const (
	minPart  = 64 << 10 // a smaller one is read before another thread has woken
	maxParts = 8
	stride   = 64 * blockSize // how far a part goes before it looks whether to stop
)

// part is a stretch of a large text that another thread walks meanwhile. It
// cannot know whether it starts inside a key, a table or an image, so its
// findings count only if the walk before it arrives outside all of those.
type part struct {
	start, end int
	stop       atomic.Bool
	walked     chan *walk // nil after a panic
}

// startParts shares out a text among the threads, but for its first stretch.
func (x *index) startParts(text []byte, limit int, job job) (parts []*part) {
	if limit < 2*minPart {
		return nil
	}
	size := limit / min(runtime.GOMAXPROCS(0), limit/minPart, maxParts) / stride * stride
	for start := size; start+size <= limit; start += size {
		if !bytes.ContainsAny(text[start:start+stride], " ,") { // base64, which each thread would decode whole
			continue
		}
		p := &part{start: start, end: start + size, walked: make(chan *walk, 1)}
		parts = append(parts, p)
		go p.run(x.newWalk(text, limit, job))
	}
	return parts
}

func (p *part) run(w *walk) {
	defer func() {
		_ = recover() // the caller then walks the part itself, and panics there
		close(p.walked)
	}()
	w.next, w.holdsFirst = p.start, true
	for w.next < p.end && !p.stop.Load() {
		w.advance(min(w.next+stride, p.end))
	}
	p.walked <- w
}

// adopt stops a part, and goes on from where it has got to, if its findings hold.
func (w *walk) adopt(p *part) {
	p.stop.Store(true)
	other := <-p.walked
	if other == nil {
		return
	}
	defer other.release()
	if w.next != p.start || w.readAhead() >= p.start-headSize {
		return
	}
	if other.first.End > 0 {
		w.include(other.first)
		w.readPending()
	}
	w.Secrets = append(w.Secrets, other.Secrets...)
	w.Placeholders = append(w.Placeholders, other.Placeholders...)
	w.Injections = append(w.Injections, other.Injections...)
	if other.pending.End > 0 {
		w.include(other.pending)
	}
	w.progress = other.progress
}
