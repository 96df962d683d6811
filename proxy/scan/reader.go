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

func (r *reader) normalise(s *source, span Span) {
	r.text, r.places, r.hidden = append(r.text[:0], 0), append(r.places[:0], place{}), Span{} // so that each term has a byte before it
	next, lastEnd, tags := place{marks: wordStart}, span.Start, 0
	if before := s.before(span.Start); before == endOfText || before == '"' {
		next.marks |= lineStart
	}
	var last rune
	single, newlines, gap := false, 0, 0 // the last word is one letter; line ends and characters since it
	for at, end := span.Start, 0; at < span.End; at = end {
		char := rune(s.text[at])
		if end = at + 1; smalls.has(char) { // letters and single spaces are the bulk of any text
			if single = !smalls.has(last) && !inWord(last); single {
				next.marks |= wordStart
			}
			r.text, r.places = append(r.text, byte(char)), append(r.places, place{at, lastEnd, next.marks})
			lastEnd, last, next.marks, newlines, gap, tags = end, char, 0, 0, 0, 0
			continue
		} else if char == ' ' && gap == 0 {
			last, gap = ' ', 1
			next.marks |= wordStart
			continue
		}
		if char, end = s.char(at); char == '%' || char == '&' {
			char, end = s.reference(char, end)
		}
		if !isTag(char) {
			tags = 0
		} else if tags++; tags == 1 && r.hidden.End == 0 {
			r.hidden.Start = at
		} else if tags >= minHidden {
			r.hidden.End = end
		}
		folded := fold(char)
		if !smalls.has(folded) {
			after, _ := s.char(end)
			after = fold(after)
			switch {
			case char == '\n' && newlines == 0:
				newlines, folded = 1, ' '
				next.marks |= lineStart
			case char == '\n' || char == stringEdge:
				folded = '\n'
				next.marks |= lineStart
			case folded == '。' || (folded == '{' || folded == '}') && last != '=' || fullStops.has(folded) && last != '<' && (char > '~' || silent.has(after) || after < 0):
				folded = '\n'
			case folded == '、':
				folded = ','
			case folded == '\\':
				folded = '/'
			case folded == '"' || folded == '`' || folded == '\'' && !alnum.has(last):
				next.marks |= afterQuote
			case digits.has(folded) && (smalls.has(last) || smalls.has(after)):
				folded = rune(leetDigits[folded-'0'])
			case folded == '@' && !alnum.has(last) && alnum.has(after),
				(folded == '.' || folded == '_') && single && smalls.has(last),
				next.marks&lineStart != 0 && lineLeaders.has(folded):
				folded = ' '
			}
			if folded == invisible || silent.has(folded) && folded != '\n' {
				if gap++; gap > 3 { // text that padding sets apart
					next.marks |= lineStart
				}
				next.marks |= wordStart
				last = ' '
				continue
			}
		}
		if !inWord(folded) || !inWord(last) {
			next.marks |= wordStart
		}
		if capitals.has(char) {
			next.marks |= capital
		}
		single, last, newlines, gap = next.marks&wordStart != 0, folded, 0, 0
		next.start, next.previousEnd, lastEnd = at, lastEnd, end
		r.text = utf8.AppendRune(r.text, folded)
		for r.places = append(r.places, next); len(r.places) < len(r.text); {
			r.places = append(r.places, place{})
		}
		if folded != '\n' {
			next.marks = 0
		}
		next.marks &= lineStart
	}
	r.places = append(r.places, place{span.End, lastEnd, wordStart})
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
		if start, ok = s.skip(at, "#x"); !ok {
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
