package scan

import "unicode/utf8"

// A UTF-16 file that a server reads as UTF-8 has a NUL beside each letter. A
// model reads through them, so the walk does too.

const (
	widestGap = 64       // characters without a NUL, which end such text
	widePiece = 16 << 10 // characters, after which a piece ends with its line
)

// utf16 scans the text from a NUL on without its NULs, if they alternate with it.
func (w *walk) utf16(at int) {
	if at < w.utf16End || w.job.decodings() > 0 || !w.alternates(at) {
		return
	}
	if at > w.utf16End && !w.edge(at-1) { // in little-endian order, the letter comes first
		at = w.align(at - 1)
	}
	var text []byte
	var offsets []int // in w.text, of each byte of text and of its end
	for gap := 0; gap < widestGap; {
		char, next := w.char(at)
		if char < 0 || char == '\n' && len(text) >= widePiece {
			break
		}
		gap++
		if char == 0 {
			gap = 0
		} else {
			text, offsets = append(text, narrow(char)), append(offsets, at)
		}
		at = next
	}
	offsets, w.utf16End = append(offsets, at), at
	place := func(s Span) Span { return Span{offsets[s.Start], offsets[s.End]} }
	found := w.index.find(text, len(text), w.job&(forSecrets|forInjections)+oneDecoding)
	for _, s := range found.Secrets {
		w.Secrets = append(w.Secrets, Secret{place(s.Span), s.Kind, ByRule})
	}
	for _, i := range found.Injections {
		w.Injections = append(w.Injections, Injection{place(i.Span), place(i.Match), i.Category, i.loose})
	}
}

func (w *walk) alternates(at int) bool {
	for i := range 5 {
		char, next := w.char(at)
		if char < 0 || (char == 0) != (i%2 == 0) {
			return false
		}
		at = next
	}
	return true
}

// narrow keeps ASCII. The rest of such a file is garbled already.
func narrow(char rune) byte {
	if char >= utf8.RuneSelf {
		return '?'
	}
	return byte(char)
}
