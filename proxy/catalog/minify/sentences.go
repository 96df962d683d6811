package minify

import (
	"strings"
	"unicode"
)

// maxProse is how many bytes of a description are looked at.
const maxProse = 8192

// sentence is a sentence or a list item, on one line and without decoration.
type sentence struct {
	text      string
	headed    bool // it is the first under a heading
	announced bool // it follows a label such as "Purpose:"
}

func sentences(text string) []sentence {
	var all []sentence
	var next sentence
	var words []string
	flush := func() {
		if len(words) > 0 {
			next.text = strings.Join(words, " ")
			all, next, words = append(all, next), sentence{}, words[:0]
		}
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxProse)], "")
	for line := range strings.Lines(strings.ReplaceAll(text, "。", "。 ")) {
		fields := strings.Fields(line)
		heading := isHeading(fields)
		if heading || len(fields) == 0 || isMarker(fields[0]) {
			flush()
		}
		next.headed = next.headed || heading
		for _, word := range fields {
			switch {
			case len(words) == 0 && isLabel(word):
				next.announced = true
			case heading, len(words) == 0 && isMarker(word):
			default:
				if words = append(words, word); endsSentence(word) {
					flush()
				}
			}
		}
	}
	flush()
	return all
}

// isHeading reports whether a line is like "## Usage" or "Error responses:".
func isHeading(line []string) bool {
	if len(line) == 0 || len(line) > 3 {
		return false
	}
	return line[0][0] == '#' || strings.HasSuffix(strings.TrimRight(line[len(line)-1], "*"), ":") && !hasWord(strings.Join(line, " "), isWarning)
}

// isMarker reports whether a word is a bullet, an emoji, a tag or an item's number.
func isMarker(word string) bool {
	number := strings.TrimLeft(word, "0123456789")
	return strings.TrimFunc(word, isNotWord) == "" || number == "." || number == ")" || word[0] == '<' && word[len(word)-1] == '>'
}

// isLabel reports whether a word only announces a description.
func isLabel(word string) bool {
	if !strings.Contains(word, ":") {
		return false
	}
	switch strings.ToLower(strings.TrimFunc(word, isNotWord)) {
	case "purpose", "description", "summary", "overview":
		return true
	}
	return false
}

func endsSentence(word string) bool {
	if last := word[len(word)-1]; last != '.' {
		return len(word) > 1 && (last == '!' || last == '?') || strings.HasSuffix(word, "。")
	}
	stem := strings.ToLower(strings.TrimFunc(word, isNotWord))
	switch stem {
	case "etc", "vs", "approx", "incl", "no", "cf", "eg", "ie", "ex", "max", "min", "inc", "dr", "mr", "st":
		return false
	}
	// "e.g." and "U.S." go on, and so does a lone letter, digit or dot.
	return len(stem) > 1 && stem[len(stem)-2] != '.'
}

func isNotWord(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }
