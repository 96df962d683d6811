package scan

// A passage is the text around injection keywords. Passages that touch are
// read as one, so no text is read more than a few times.

const (
	minReach   = 48  // of a passage past a keyword, unless its sentence ends
	maxReach   = 240 // of a passage on each side, in Latin text
	maxPassage = 16 << 10
)

// anchor has the text read around a keyword that is a whole word.
func (w *walk) anchor(start, end int) {
	first, _ := w.char(start)
	after, _ := w.char(end)
	if identifier.has(first) && (letters.has(w.before(start)) || w.before(start) == '_') || identifier.has(after) && letters.has(w.before(end)) {
		return
	}
	w.near(start)
}

func (w *walk) near(at int) {
	if at >= w.pending.Start && at+maxReach/2 < w.pending.End {
		return
	}
	around := w.around(at)
	if around.Start > w.pending.End || around.End < w.pending.Start || w.pending.End-w.pending.Start > maxPassage {
		w.readPending()
		w.pending = around
	}
	w.pending = Span{min(w.pending.Start, around.Start), max(w.pending.End, around.End)}
}

// around returns the sentence at an offset and the next, within one string.
func (w *walk) around(at int) Span {
	reach := maxReach
	if !plain[w.text[at]] { // up to twelve bytes a character
		reach *= 3
	}
	start, end := at, at
	for start > max(at-reach, 0) && !w.edge(start-1) && !w.fullStop(start-1) {
		start--
	}
	for stops := 0; end < min(at+reach, len(w.text)) && !w.edge(end) && stops < 2; end++ {
		if w.fullStop(end) && end > at+minReach/2 {
			stops++
		}
	}
	return Span{w.align(start), w.align(end)}
}

// edge reports whether a JSON string opens or closes at an offset.
func (w *walk) edge(at int) bool {
	return w.text[at] == '"' && w.json && (at == 0 || w.text[at-1] != '\\' || !w.inEscape(at))
}

func (w *walk) fullStop(at int) bool {
	switch w.text[at] {
	case '{', '}':
		return true
	case '.':
		after, _ := w.char(at + 1)
		return spaces.has(after)
	}
	return false
}

func (w *walk) readPending() {
	passage := w.pending
	if w.pending = (Span{}); passage.Start == passage.End {
		return
	}
	r, g := &w.reader, compiled()
	r.normalise(&w.source, passage)
	if r.hidden.End > 0 {
		w.Injections = append(w.Injections, Injection{r.hidden, r.hidden, HiddenInstruction})
	}
	r.findTerms(g)
	for i, t := range r.terms {
		for _, rule := range g.opening[t.class] {
			r.effort = 0
			if end, ok := r.match(g, rule.steps, i); ok {
				match := Span{t.Start, end}
				w.Injections = append(w.Injections, Injection{w.spanOf(r.sentences(match)), w.spanOf(match), rule.category})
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
