package query

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	longLine = 1000 // bytes; of a longer line, only what is around each match is shown
	margin   = 160
)

// grep adds the matching lines of text to an answer as grep -n does, each with
// some lines on either side.
func grep(text, pattern string, context int, answer *Answer) error {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return fmt.Errorf(`grep: %w`+"\n"+`The syntax is RE2, with no lookaround or backreferences. Put \ before ( [ * + ? and . to match them, and (?i) first to ignore case`, err)
	}
	re, words := regexp.MustCompile(pattern), requiredWords(parsed.Simplify())
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	var lower []byte
	shown, until := 0, 0 // the lines before these have been shown, and are due
	show := func(i int) {
		answer.add(fmt.Sprintf("%d-%s", i+1, clip(strings.TrimSuffix(lines[i], "\r"), longLine)))
		shown = i + 1
	}
	for i, line := range lines {
		line = strings.TrimSuffix(line, "\r")
		if !holdsAny(line, words, &lower) || !re.MatchString(line) {
			if i < until {
				show(i)
			}
			continue
		}
		if answer.full() {
			answer.Count++
			continue
		}
		if context > 0 && shown > 0 && i-context > shown {
			answer.add("--")
		}
		for before := max(shown, i-context); before < i; before++ {
			show(before)
		}
		showMatches(re, line, i+1, answer)
		shown, until = i+1, i+1+context
	}
	return nil
}

func showMatches(re *regexp.Regexp, line string, number int, answer *Answer) {
	if len(line) <= longLine {
		answer.Count++
		answer.add(fmt.Sprintf("%d:%s", number, line))
		return
	}
	shown := 0
	for _, match := range re.FindAllStringIndex(line, -1) {
		answer.Count++
		if match[1] > shown || shown == 0 {
			from, to := max(match[0]-margin, shown), min(match[1]+margin, len(line))
			answer.add(fmt.Sprintf("%d:…%s…", number, strings.ToValidUTF8(line[from:to], "")))
			shown = to
		}
	}
}

// holdsAny reports whether a line may match. lower is scratch space.
func holdsAny(line string, words []string, lower *[]byte) bool {
	if words == nil {
		return true
	}
	*lower = append((*lower)[:0], line...)
	for i, c := range *lower {
		if 'A' <= c && c <= 'Z' {
			(*lower)[i] = c + 'a' - 'A'
		}
	}
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(*lower, []byte(word)) })
}

// requiredWords returns words, in lower case, of which every match holds one,
// or nil. Looking for those is many times faster than the expression.
func requiredWords(re *syntax.Regexp) (words []string) {
	shortest := func(words []string) int {
		if words == nil {
			return 0
		}
		return len(slices.MinFunc(words, func(a, b string) int { return len(a) - len(b) }))
	}
	switch re.Op {
	case syntax.OpLiteral:
		if !slices.ContainsFunc(re.Rune, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return []string{strings.ToLower(string(re.Rune))}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return requiredWords(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if its := requiredWords(part); shortest(its) > shortest(words) {
				words = its
			}
		}
	case syntax.OpAlternate:
		for _, part := range re.Sub {
			its := requiredWords(part)
			if its == nil {
				return nil
			}
			words = append(words, its...)
		}
	}
	return words
}
