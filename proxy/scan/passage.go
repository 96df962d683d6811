package scan

import (
	"cmp"

	"spine/configs"
)

// A passage is the text around injection keywords. Passages that touch are
// read as one, so no text is read more than a few times.

const maxPassage = 16 << 10

// passages are those that a walk has yet to read.
type passages struct {
	pending Span
	// A part leaves its first passage to the walk before it, whose last it may touch.
	holdsFirst bool
	first      Span
}

// reach is how many characters, spaces aside, a rule may need on each side of a keyword.
type reach struct{ back, ahead int }

// isWord reports whether a keyword stands as whole words, or opens one if it is a stem.
func (w *walk) isWord(start, end int, stem bool) bool {
	first, _ := w.char(start)
	after, _ := w.char(end)
	before := w.before(start)
	if identifier.has(first) && (letters.has(before) || before == '_') {
		return false
	}
	return stem || !identifier.has(after) || !letters.has(w.before(end))
}

// near has the text around an offset read.
func (w *walk) near(at int, r reach) {
	const widest = 6 // times its reach, in bytes: escapes and spacing stretch a text
	start, end := at, max(at, min(w.pending.End, at+r.ahead))
	if at < w.pending.Start {
		end = at
	}
	for left := r.back * w.unit(at); left > 0 && start > max(at-r.back*widest, 0) && !w.edge(start-1); start-- {
		if start <= w.pending.End && start-left >= w.pending.Start {
			break
		}
		if w.text[start-1] > ' ' {
			left--
		}
	}
	for left := r.ahead*w.unit(at) - (end - at); left > 0 && end < min(at+r.ahead*widest, len(w.text)) && !w.edge(end); end++ {
		if w.text[end] > ' ' {
			left--
		}
	}
	around := Span{w.align(start), w.align(end)}
	w.include(around)
	if w.pending.End-w.pending.Start > maxPassage {
		w.readPending()
		w.pending = Span{w.align(max(at-r.back*widest, 0)), around.End}
	}
}

// include adds a span to the pending passage. If they do not touch, it reads that first.
func (w *walk) include(span Span) {
	if span.Start > w.pending.End || span.End < w.pending.Start || w.pending.End == 0 {
		w.readPending()
		w.pending = span
	}
	w.pending = Span{min(w.pending.Start, span.Start), max(w.pending.End, span.End)}
}

// unit is how many bytes the text at an offset takes for one of a reach.
func (w *walk) unit(at int) int {
	switch {
	case w.text[at] == '\\':
		return 4
	case w.text[at] > '~':
		return 2
	}
	return 1
}

// edge reports whether a JSON string opens or closes at an offset.
func (w *walk) edge(at int) bool {
	return w.text[at] == '"' && w.json && (at == 0 || w.text[at-1] != '\\' || !w.inEscape(at))
}

func (w *walk) readPending() {
	passage := w.pending
	w.pending = Span{}
	if passage.Start == passage.End {
		return
	}
	if w.holdsFirst {
		w.first, w.holdsFirst = passage, false
		return
	}
	r, g := &w.reader, compiled()
	r.normalise(&w.source, passage)
	if r.hidden.End > 0 {
		w.Injections = append(w.Injections, Injection{Span: r.hidden, Match: r.hidden, Category: configs.HiddenInstruction})
	}
	r.findTerms(g)
	for i, t := range r.terms {
		for _, rule := range g.opening[t.class] {
			if rule.guiding && w.job&inDefinition != 0 {
				continue
			}
			r.effort = 0
			if end, ok := r.match(g, rule.steps, i); ok {
				w.found(w.spanOf(Span{t.Start, end}), rule)
			}
		}
	}
}

// spanOf maps a span of the normal form to the source, within one string.
func (w *walk) spanOf(normal Span) Span {
	span := Span{w.reader.places[normal.Start].start, w.reader.places[normal.End].previousEnd}
	for at := span.Start; at < span.End; at++ {
		if w.edge(at) {
			span.End = at
		}
	}
	return span
}

// found adds a hit, unless the last one covers it and is as strong.
func (w *walk) found(match Span, rule *rule) {
	if n := len(w.Injections); n > 0 {
		last := &w.Injections[n-1]
		if match.Start >= last.Start && match.End <= last.End && (last.Category == rule.category || rule.loose) {
			if last.loose && !rule.loose {
				last.Match, last.loose = match, false
			}
			return
		}
	}
	w.Injections = append(w.Injections, Injection{w.sentence(match), match, rule.category, rule.loose})
}

// maxSentence bounds a sentence on each side of a match, in bytes.
const maxSentence = 1000

// sentence widens a match to whole sentences, or to the end of the element or
// comment that it opens.
func (w *walk) sentence(match Span) Span {
	start := match.Start
	for start > max(match.Start-maxSentence, 0) && !w.edge(start-1) {
		if before := w.before(start); before == '\n' || before == '>' {
			break
		}
		previous := w.align(start - 1)
		if w.endsSentence(previous) {
			start, _ = w.run(start, blanks, match.Start-start)
			break
		}
		start = previous
	}
	opening, _ := w.char(match.Start)
	end := 0
	for at, closing := match.End, false; ; {
		char, next := w.char(at)
		if char < 0 || at > match.End+maxSentence {
			return Span{start, cmp.Or(end, at)}
		}
		after, _ := w.char(next)
		if end == 0 && w.endsSentence(at) {
			end = next
		} else if end == 0 && (char == '\n' && !smalls.has(after) || char == '<' && after == '/') {
			end = at
		}
		closing = closing || char == opening && (after == '/' || after == '|') || char == '-' && after == '-'
		if element := opening == '<' || opening == '['; !element && end != 0 {
			return Span{start, end}
		} else if element && closing && (char == '>' || char == ']') {
			return Span{start, next}
		}
		at = next
	}
}

func (w *walk) endsSentence(at int) bool {
	char, next := w.char(at)
	after, _ := w.char(next)
	return char == '。' || char == '！' || char == '？' || (char == '.' || char == '!' || char == '?') && spaces.has(after)
}
