package minify

import (
	"slices"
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
	var title string // of a text that opens with one; it leads the first sentence
	flush := func() {
		if len(words) > 0 {
			next.text = title + strings.Join(words, " ")
			all, next, words, title = append(all, next), sentence{}, words[:0], ""
		}
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxProse)], "")
	for line := range strings.Lines(strings.ReplaceAll(text, "。", "。 ")) {
		fields := strings.Fields(line)
		heading := isHeading(fields)
		if heading || len(fields) == 0 || isMarker(fields[0]) {
			flush()
		}
		if heading && len(all) == 0 && title == "" {
			title = titleIn(fields)
		}
		next.headed = next.headed || heading
		for _, word := range fields {
			switch {
			case len(words) == 0 && isLabel(word):
				next.announced = true
			case heading, len(words) == 0 && isMarker(word):
			default:
				words = append(words, unlinked(word))
				if endsSentence(word) {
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

// titleIn returns a heading that says something, as "Manage your events:" does.
func titleIn(heading []string) string {
	words := slices.DeleteFunc(slices.Clone(heading), isMarker)
	title := strings.Trim(strings.Join(words, " "), "#*:")
	if len(words) < 2 || hasWord(title, isLabelWord) {
		return ""
	}
	return title + ": "
}

// unlinked drops the address from the word that ends a Markdown link.
func unlinked(word string) string {
	if text, link, ok := strings.Cut(word, "](http"); ok {
		_, rest, _ := strings.Cut(link, ")")
		return text + "]" + rest
	}
	return word
}

// isMarker reports whether a word is a bullet, an emoji, a tag or an item's number.
func isMarker(word string) bool {
	number := strings.TrimLeft(word, "0123456789")
	return strings.TrimFunc(word, isNotWord) == "" || number == "." || number == ")" || word[0] == '<' && word[len(word)-1] == '>'
}

// isLabel reports whether a word only announces a description.
func isLabel(word string) bool {
	return strings.Contains(word, ":") && isLabelWord(strings.ToLower(strings.TrimFunc(word, isNotWord)))
}

func isLabelWord(word string) bool {
	return word == "purpose" || word == "description" || word == "summary" || word == "overview"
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
