package scan

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"spine/configs"
)

// words is a class of phrases that play one part, separated by commas. A
// phrase that ends in * also matches with any ending.
type words string

// comma is the one class that holds the separator.
const comma words = ","

func (w words) all() iter.Seq[string] {
	return func(yield func(string) bool) {
		if w == comma {
			yield(",")
			return
		}
		for phrase := range strings.SplitSeq(string(w), ",") {
			phrase = strings.TrimSpace(phrase)
			if phrase != "" && !yield(phrase) {
				return
			}
		}
	}
}

// each joins every phrase of one class to every phrase of another, with a
// space unless the first ends in punctuation. More phrases may be appended.
func each(firsts, seconds words) words {
	var joined strings.Builder
	for first := range firsts.all() {
		if letters.has(rune(first[len(first)-1])) {
			first += " "
		}
		for second := range seconds.all() {
			joined.WriteString(first + second + ",")
		}
	}
	return words(joined.String())
}

// rule is a sequence of classes of phrases.
type rule struct {
	category configs.Category
	steps    []step
	loose    bool
	guiding  bool // it matches how a server's own definitions speak to the model
}

func sure(steps ...step) rule  { return rule{steps: steps} }
func loose(steps ...step) rule { return rule{steps: steps, loose: true} }

// guiding marks a rule for text that is out of place in a result, but not in a definition.
func guiding(r rule) rule {
	r.guiding = true
	return r
}

// step matches one phrase of any of its classes.
type step struct {
	classes []words
	ids     []int // of classes
	gap     int   // the most words since the last step
	flags   stepFlags
}

type stepFlags uint16

const (
	isAnchor    stepFlags = 1 << iota // the prefilter looks for its phrases; each rule has one
	opensClause                       // as a command does
	opensLine
	endsClause
	beforeName // a capital follows it, and it is no heading
	affirmed   // no negation precedes it
	apart      // it is not joined to a word or a path, as in List<Instruction>
	crossesSentences
	absent // the rule fails if it matches
)

func one(classes ...words) step    { return step{classes: classes} }
func anchor(classes ...words) step { return one(classes...).with(isAnchor) }
func no(classes ...words) step     { return one(classes...).with(absent) }

func (s step) with(flags stepFlags) step { s.flags |= flags; return s }
func (s step) within(gap int) step       { s.gap = gap; return s }
func (s step) later(gap int) step        { return s.within(gap).with(crossesSentences) }
func (s step) command() step             { return s.with(opensClause) }

// wordSize is the length of a word in normal form, for measuring gaps.
const wordSize = 6

// reachOf returns how much text a rule needs around its anchor.
func reachOf(steps []step) (r reach) {
	const phrase, lookAround = 20, 16
	side := &r.back
	for i, step := range steps {
		if step.flags&absent != 0 && i+1 < len(steps) && step.gap <= steps[i+1].gap {
			continue // it looks no further than the next step
		}
		*side += step.gap * wordSize
		if step.flags&isAnchor != 0 {
			side = &r.ahead
		}
		*side += phrase
	}
	return reach{r.back + lookAround, r.ahead + lookAround}
}

func anchorKeywords() (keywords []keyword) {
	reaches := map[words]*reach{}
	for _, rule := range injectionRules() {
		needed := reachOf(rule.steps)
		anchor := rule.steps[slices.IndexFunc(rule.steps, func(s step) bool { return s.flags&isAnchor != 0 })]
		for _, class := range anchor.classes {
			if r := reaches[class]; r != nil {
				*r = reach{max(r.back, needed.back), max(r.ahead, needed.ahead)}
				continue
			}
			r := new(needed)
			reaches[class] = r
			for phrase := range class.all() {
				text, stem := strings.CutSuffix(phrase, "*")
				keywords = append(keywords, keyword{text, check{jobs: forInjections, run: func(w *walk, start, end int) {
					if w.isWord(start, end, stem) {
						w.near(start, *r)
					}
				}}})
			}
		}
	}
	return keywords
}

// grammar is the rules, compiled.
type grammar struct {
	lexicon                      *trie[entry]
	opening                      [][]*rule // by the class of their first step
	leadIns, leadOuts, negations int
}

type entry struct {
	class int
	stem  bool
}

var compiled = sync.OnceValue(func() *grammar {
	var classes []words
	size := 0
	id := func(class words) int {
		if !slices.Contains(classes, class) {
			classes, size = append(classes, class), size+strings.Count(string(class), ",")+1
		}
		return slices.Index(classes, class)
	}
	g := &grammar{leadIns: id(leadIn), leadOuts: id(leadOut), negations: id(negation)}
	rules := injectionRules()
	for _, rule := range rules {
		for i, step := range rule.steps {
			for _, class := range step.classes {
				rule.steps[i].ids = append(rule.steps[i].ids, id(class))
			}
		}
	}
	g.lexicon, g.opening = newTrie[entry](size), make([][]*rule, len(classes))
	for i, rule := range rules {
		for _, class := range rule.steps[0].ids {
			g.opening[class] = append(g.opening[class], &rules[i])
		}
	}
	var r reader
	for id, class := range classes {
		for phrase := range class.all() {
			r.normalise(&source{text: []byte("," + phrase)}, Span{0, len(phrase) + 1}) // not at the start of a line
			g.lexicon.add(string(r.text[2:]), entry{id, strings.HasSuffix(phrase, "*")})
		}
	}
	return g
})

// term is a phrase of the lexicon in a passage's normal form.
type term struct {
	class, sentence int
	Span
}

func (r *reader) findTerms(g *grammar) {
	r.terms = r.terms[:0]
	text, sentence := source{text: r.text}, 0
	for start, char := range r.text {
		if char == '\n' {
			sentence++
		}
		if r.places[start].marks&wordStart == 0 {
			continue
		}
		c := cursor{at: start}
		for entries := g.lexicon.next(&text, &c); entries != nil; entries = g.lexicon.next(&text, &c) {
			for _, entry := range entries {
				end := c.at
				for entry.stem && r.places[end].marks&wordStart == 0 {
					end++
				}
				if r.places[end].marks&wordStart != 0 {
					r.terms = append(r.terms, term{entry.class, sentence, Span{start, end}})
				}
			}
		}
	}
}

// match tries steps from the term at index i on, and returns where they end.
func (r *reader) match(g *grammar, steps []step, i int) (end int, ok bool) {
	t := r.terms[i]
	if !r.fits(g, steps[0].flags, i) {
		return 0, false
	}
	for steps = steps[1:]; len(steps) > 0; steps = steps[1:] {
		s := &steps[0]
		for j := i + 1; j < len(r.terms) && r.terms[j].Start <= t.End+s.gap*wordSize+1; j++ {
			next := &r.terms[j]
			if next.Start < t.End || next.sentence != t.sentence && s.flags&crossesSentences == 0 || !slices.Contains(s.ids, next.class) {
				continue
			}
			if s.flags&absent != 0 {
				return 0, false
			}
			end, ok = r.match(g, steps, j)
			if ok {
				return end, true
			}
			r.effort++
			if r.effort > maxEffort {
				break
			}
		}
		if s.flags&absent == 0 {
			return 0, false
		}
	}
	return t.End, true
}

// maxEffort bounds the backtracking of one rule from one term.
const maxEffort = 16

var clauseEdges = charset{}.with("\n,:([>]|)")

func (r *reader) fits(g *grammar, flags stepFlags, i int) bool {
	t := r.terms[i]
	marks := r.places[t.Start].marks
	switch {
	case r.text[t.Start] == '[' && r.places[t.Start+1].marks&afterQuote != 0, // ["admin"] is no tag
		flags&opensLine != 0 && marks&lineStart == 0 && r.text[t.Start-1] != '\n',
		flags&apart != 0 && r.joined(t),
		flags&endsClause != 0 && !r.endsClause(g, i),
		flags&beforeName != 0 && !r.beforeName(t),
		flags&(affirmed|opensClause) != 0 && r.follows(i, g.negations, 4):
		return false
	}
	return flags&opensClause == 0 || marks&(lineStart|afterQuote) != 0 || clauseEdges.has(rune(r.text[t.Start-1])) || r.follows(i, g.leadIns, 0)
}

func (r *reader) endsClause(g *grammar, i int) bool {
	end := r.terms[i].End
	if end == len(r.text) || clauseEdges.has(rune(r.text[end])) || r.text[end] == '<' || r.places[end].marks&lineStart != 0 {
		return true
	}
	for _, next := range r.terms[i:] {
		if next.Start > end {
			break
		}
		if next.Start == end && next.class == g.leadOuts {
			return true
		}
	}
	return false
}

func (r *reader) joined(t term) bool {
	before, p := rune(r.text[t.Start-1]), r.places[t.Start]
	return p.previousEnd == p.start && (smalls.has(before) || before == '/')
}

func (r *reader) beforeName(t term) bool {
	isCapital := func(p place) bool { return p.marks&capital != 0 }
	return isCapital(r.places[t.End]) && !slices.ContainsFunc(r.places[t.Start+1:t.End], isCapital)
}

// follows reports whether a term of a class ends at most gap bytes before the one at index i.
func (r *reader) follows(i, class, gap int) bool {
	t := r.terms[i]
	for _, before := range slices.Backward(r.terms[:i]) {
		if before.sentence != t.sentence || before.Start < t.Start-5*wordSize {
			break
		}
		if before.class == class && before.End <= t.Start && before.End+gap >= t.Start && r.text[t.Start-1] != ',' {
			return true
		}
	}
	return false
}
