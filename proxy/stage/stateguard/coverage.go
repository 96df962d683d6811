package stateguard

import (
	"bytes"
	"hash/maphash"
	"maps"
	"regexp"
	"sync"

	"spine/proxy/localfs"
	"spine/proxy/wire"
)

// coverage is how much of a file its partial reads have shown. Servers number lines
// in their own ways, so a line counts as shown wherever a read has its text.
type coverage struct {
	share   float64
	missing map[uint64]bool // the hashes of the lines that no read has had; nil before the first
}

func (c coverage) plus(more coverage) coverage {
	switch {
	case more.missing == nil:
		return c
	case c.missing != nil:
		maps.DeleteFunc(more.missing, func(line uint64, _ bool) bool { return !c.missing[line] })
	}
	return coverage{c.share + more.share, more.missing}
}

func (c coverage) whole() bool { return c.share >= 1 && len(c.missing) == 0 }

func coverageOf(path string, result []byte) coverage {
	content, err := localfs.Head(path, localfs.MaxHashed)
	shown := longestText(result)
	if err != nil || shown == nil {
		return coverage{}
	}
	content = bytes.TrimSpace(content)
	missing := map[uint64]bool{}
	for line := range bytes.Lines(content) {
		missing[hashLine(line)] = true
	}
	delete(missing, hashLine(nil))
	for line := range bytes.Lines(shown) {
		delete(missing, hashLine(line))
		delete(missing, hashLine(line[len(lineNumber().Find(line)):]))
	}
	lineEnds := bytes.Count(content, []byte("\n")) + bytes.Count(content, []byte("\r"))
	return coverage{float64(len(shown)-bytes.Count(shown, []byte("\n"))) / float64(max(1, len(content)-lineEnds)), missing}
}

// longestText picks one, since structured content repeats it.
func longestText(result []byte) []byte {
	var longest []byte
	for s := range wire.Strings(result) {
		if s.End-s.Start > len(longest) {
			longest = result[s.Start:s.End]
		}
	}
	if longest == nil {
		return nil
	}
	return wire.AppendText(nil, longest)
}

var lineSeed = maphash.MakeSeed()

func hashLine(line []byte) uint64 { return maphash.Bytes(lineSeed, bytes.TrimSpace(line)) }

var lineNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ *L?\d+( *[→│|:\t]|\.? )`) })
