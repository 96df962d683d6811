package changes

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rogpeppe/go-internal/diff"
)

const (
	maxDiffed  = 4 << 20  // of one change, in bytes
	maxCounted = 16 << 10 // past this, lines are counted without regard to their order
)

// FileDiff is what a change did to one path.
type FileDiff struct {
	Path    string `json:"path"`
	Summary string `json:"summary"`        // such as "created", or "changed, mode 0644 → 0755"
	Diff    string `json:"diff,omitempty"` // the hunks of a unified diff
}

// Diff returns a change, and what it did to each path. Both sides of a diff pass
// mask whole. An unfinished change is compared with the disk.
func (s *Store) Diff(ctx context.Context, id ID, mask func(string) string) (*Change, []FileDiff, error) {
	c, m, err := s.load(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	db, err := s.database()
	if err != nil {
		return nil, nil, err
	}
	d := differ{blobs: db.blobs, mask: mask, room: maxDiffed}
	if m.Targets != nil {
		p := s.resume(c, m)
		now := p.look(db.blobs)
		m.Entries, d.onDisk = p.compare(now), now.contents
	}
	files := []FileDiff{}
	for from, to := range moves(m.Entries) {
		files = append(files, FileDiff{Path: string(to), Summary: "moved from " + string(from)})
	}
	for _, e := range withoutMoves(m.Entries) {
		files = append(files, d.diff(e))
	}
	slices.SortFunc(files, func(a, b FileDiff) int { return strings.Compare(a.Path, b.Path) })
	return c, files, nil
}

type differ struct {
	blobs  *blobs
	onDisk map[string][]byte
	mask   func(string) string
	room   int64
}

func (d *differ) diff(e entry) FileDiff {
	f := FileDiff{Path: string(e.Path), Summary: e.summary()}
	if e.Before.Content == e.After.Content || e.Before.Kind == unknown || e.After.Kind == unknown {
		return f
	}
	sizes := fmt.Sprintf("%s → %s", humanize.IBytes(uint64(e.Before.Size)), humanize.IBytes(uint64(e.After.Size)))
	if max(e.Before.Size, e.After.Size) > d.room {
		f.Summary += ", too large to show: " + sizes
		return f
	}
	d.room -= max(e.Before.Size, e.After.Size)
	var texts [2][]byte
	for i, side := range []state{e.Before, e.After} {
		content, err := d.content(side)
		if err != nil {
			f.Summary += ", but " + err.Error()
			return f
		}
		if isBinary(content) {
			f.Summary += ", binary: " + sizes
			return f
		}
		texts[i] = []byte(d.mask(string(content)))
	}
	f.Diff = string(hunks(texts[0], texts[1]))
	if onlyCRLF(texts[0]) && onlyCRLF(texts[1]) { // else the line ends are a part of the change
		f.Diff = strings.ReplaceAll(f.Diff, "\r\n", "\n")
	}
	if f.Diff == "" && e.Before.Size+e.After.Size > 0 {
		f.Summary += ", only in a secret"
	}
	return f
}

func (d *differ) content(s state) ([]byte, error) {
	if content, ok := d.onDisk[s.Content]; ok || s.Kind != file {
		return content, nil
	}
	return d.blobs.read(s.Content)
}

func (e entry) summary() string {
	was, now := e.Before, e.After
	switch {
	case was.Kind == unknown:
		return "not kept"
	case now.Kind == unknown:
		return "now too large to show, or unreadable"
	case was.Kind == absent:
		return "created" + now.label()
	case now.Kind == absent:
		return "removed" + was.label()
	case was.Kind != now.Kind || was.Kind == symlink:
		return fmt.Sprintf("replaced%s with%s", was.noun(), now.noun())
	case was.Mode != now.Mode:
		return fmt.Sprintf("changed, mode %04o → %04o", was.Mode.Perm(), now.Mode.Perm())
	}
	return "changed"
}

func (s state) label() string {
	if s.Kind == file {
		return ""
	}
	return s.noun()
}

func (s state) noun() string {
	if s.Kind == symlink {
		return " a link to " + string(s.Target)
	}
	return " a " + string(s.Kind)
}

// moves pairs each file that went with one of the same content that came.
func moves(entries []entry) map[rawPath]rawPath {
	type identity struct {
		content string
		inode   uint64
	}
	gone, moved := map[identity]rawPath{}, map[rawPath]rawPath{}
	for _, e := range entries {
		if e.Before.Kind == file && e.After.Kind == absent {
			gone[identity{e.Before.Content, e.Before.Number}] = e.Path
		}
	}
	for _, e := range entries {
		id := identity{e.After.Content, e.After.Number}
		if from, ok := gone[id]; ok && e.Before.Kind == absent {
			moved[from] = e.Path
			delete(gone, id)
		}
	}
	return moved
}

func withoutMoves(entries []entry) []entry {
	involved := map[rawPath]bool{}
	for from, to := range moves(entries) {
		involved[from], involved[to] = true, true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return involved[e.Path] })
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

func onlyCRLF(text []byte) bool {
	return bytes.Count(text, []byte("\n")) == bytes.Count(text, []byte("\r\n"))
}

func hunks(before, after []byte) []byte {
	text := diff.Diff("", before, "", after)
	return text[bytes.Index(text, []byte("\n@@"))+1:]
}

// countLines returns how many lines a change of text adds and removes.
func countLines(before, after []byte) (added, removed int) {
	if isBinary(before) || isBinary(after) {
		return 0, 0
	}
	before, after = withoutCommonEnds(before, after)
	if len(before)+len(after) <= maxCounted {
		text := hunks(before, after)
		return bytes.Count(text, []byte("\n+")), bytes.Count(text, []byte("\n-"))
	}
	seed, unmatched := maphash.MakeSeed(), make(map[uint64]int32, bytes.Count(before, []byte("\n")))
	for line := range bytes.Lines(before) {
		unmatched[maphash.Bytes(seed, line)]++
		removed++
	}
	for line := range bytes.Lines(after) {
		if hash := maphash.Bytes(seed, line); unmatched[hash] > 0 {
			unmatched[hash]--
			removed--
		} else {
			added++
		}
	}
	return added, removed
}

// withoutCommonEnds drops whole lines with which both texts begin or end.
func withoutCommonEnds(a, b []byte) (restOfA, restOfB []byte) {
	const step = 256
	n := 0
	for n+step <= min(len(a), len(b)) && bytes.Equal(a[n:n+step], b[n:n+step]) {
		n += step
	}
	n = bytes.LastIndexByte(a[:n], '\n') + 1
	a, b, n = a[n:], b[n:], 0
	for n+step <= min(len(a), len(b)) && bytes.Equal(a[len(a)-n-step:len(a)-n], b[len(b)-n-step:len(b)-n]) {
		n += step
	}
	_, tail, _ := bytes.Cut(a[len(a)-n:], []byte("\n"))
	return a[:len(a)-len(tail)], b[:len(b)-len(tail)]
}
