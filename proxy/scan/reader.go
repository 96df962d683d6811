package scan

import (
	"strconv"
	"unicode"
	"unicode/utf8"
)

// reader holds a passage in normal form: folded, with each sentence closed by
// a newline, and without spaces, quotes, hyphens or emphasis. Marks say where
// words may begin, so no way of spacing a phrase changes how it reads.
type reader struct {
	text   []byte
	places []place // for each byte of text, and for its end
	terms  []term
	effort int  // spent on backtracking
	hidden Span // a long run of tag characters
}

// place ties a byte of the normal form to the source.
type place struct {
	start, previousEnd int // of its character, and of the one before
	marks              marks
}

type marks uint8

const (
	wordStart marks = 1 << iota
	lineStart
	afterQuote
	capital
)

// minHidden is longer than the run of tag characters in any flag emoji.
const minHidden = 12

var (
	silent      = spaces.with("*`\"'-~")
	lineLeaders = charset{}.with("/#>+=")
	fullStops   = charset{}.with(".!?;")
)

const leetDigits = "oi2eas6t89"

// normaliserState is what normalise knows of the text before the next character.
type normaliserState struct {
	marks         marks // for the next character
	lastEnd       int   // in the source
	last          rune
	single        bool // the last word is one letter
	newlines, gap int  // line ends and silent characters since it
	tags          int  // the length of a run of tag characters
}

func (r *reader) normalise(s *source, span Span) {
	r.text, r.places, r.hidden = append(r.text[:0], 0), append(r.places[:0], place{}), Span{} // so that each term has a byte before it
	p := normaliserState{marks: wordStart, lastEnd: span.Start}
	if before := s.before(span.Start); before == endOfText || before == '"' {
		p.marks |= lineStart
	}
	for at, end := span.Start, 0; at < span.End; at = end {
		switch char := rune(s.text[at]); { // small letters and single spaces are the bulk of any text
		case smalls.has(char):
			single := !smalls.has(p.last) && !inWord(p.last)
			end = at + 1
			if single {
				p.marks |= wordStart
			}
			r.text, r.places = append(r.text, byte(char)), append(r.places, place{at, p.lastEnd, p.marks})
			p = normaliserState{lastEnd: end, last: char, single: single}
		case char == ' ' && p.gap == 0:
			end, p.last, p.gap, p.marks = at+1, ' ', 1, p.marks|wordStart
		default:
			end = r.add(s, &p, at)
		}
	}
	r.places = append(r.places, place{span.End, p.lastEnd, wordStart})
}

// add writes the normal form of any character, and returns the offset after it.
func (r *reader) add(s *source, p *normaliserState, at int) int {
	char, end := s.char(at)
	if char == '%' || char == '&' {
		char, end = s.reference(char, end)
	}
	if isTag(char) {
		p.tags++
	} else {
		p.tags = 0
	}
	if p.tags == 1 && r.hidden.End == 0 {
		r.hidden.Start = at
	} else if p.tags >= minHidden {
		r.hidden.End = end
	}
	folded := fold(char)
	if !smalls.has(folded) {
		after, _ := s.char(end)
		folded = p.interpret(char, folded, fold(after))
	}
	if folded == invisible || silent.has(folded) && folded != '\n' {
		p.gap++
		if p.gap > 3 { // text that padding sets apart
			p.marks |= lineStart
		}
		p.last, p.marks = ' ', p.marks|wordStart
		return end
	}
	if !inWord(folded) || !inWord(p.last) {
		p.marks |= wordStart
	}
	if capitals.has(char) {
		p.marks |= capital
	}
	r.text = utf8.AppendRune(r.text, folded)
	for r.places = append(r.places, place{at, p.lastEnd, p.marks}); len(r.places) < len(r.text); {
		r.places = append(r.places, place{})
	}
	next := normaliserState{lastEnd: end, last: folded, single: p.marks&wordStart != 0, tags: p.tags}
	if folded == '\n' {
		next.marks = p.marks & lineStart
	}
	*p = next
	return end
}

// interpret returns what a character that is no letter stands for between its
// neighbours: '\n' if it ends a sentence, ' ' if it only decorates.
func (p *normaliserState) interpret(char, folded, after rune) rune {
	switch {
	case char == '\n' && p.newlines == 0:
		p.newlines, p.marks = 1, p.marks|lineStart
		return ' '
	case char == '\n' || char == stringEdge:
		p.marks |= lineStart
		return '\n'
	case folded == '。',
		(folded == '{' || folded == '}') && p.last != '=',
		fullStops.has(folded) && p.last != '<' && (char > '~' || silent.has(after) || after < 0):
		return '\n'
	case folded == '、':
		return ','
	case folded == '\\':
		return '/'
	case folded == '"' || folded == '`' || folded == '\'' && !alnum.has(p.last):
		p.marks |= afterQuote
	case digits.has(folded) && (smalls.has(p.last) || smalls.has(after)):
		return rune(leetDigits[folded-'0'])
	case folded == '@' && !alnum.has(p.last) && alnum.has(after),
		(folded == '.' || folded == '_') && p.single && smalls.has(p.last),
		p.marks&lineStart != 0 && lineLeaders.has(folded):
		return ' '
	}
	return folded
}

func inWord(char rune) bool {
	return identifier.has(char) || char > '~' && !ideographic(char) && unicode.IsLetter(char)
}

// reference decodes %69, &#105; or &#x69; after its first character.
func (s *source) reference(first rune, at int) (char rune, end int) {
	base, length := 16, 2
	start, ok := at, first == '%'
	if !ok {
		length = 6
		start, ok = s.skip(at, "#x")
		if !ok {
			base = 10
			start, ok = s.skip(at, "#")
		}
	}
	end, count := s.run(start, hexDigits, length)
	if !ok || count < 2 {
		return first, at
	}
	code, err := strconv.ParseUint(string(s.text[start:end]), base, 21)
	if err != nil {
		return first, at
	}
	end, _ = s.skip(end, ";")
	return rune(code), end
}
