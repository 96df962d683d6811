package configs

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Match reports whether a pattern with *, ?, [abc] and [!abc] matches any of
// names. No character of a name is special, so * also crosses a slash.
func Match(pattern string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return match(pattern, name) })
}

// Literal returns the pattern that matches name and nothing else.
func Literal(name string) string {
	var pattern strings.Builder
	padded := name != strings.TrimSpace(name) // which a pattern may not be
	for _, char := range name {
		if strings.ContainsRune("*?[", char) || padded && unicode.IsSpace(char) {
			pattern.WriteString("[" + string(char) + "]")
		} else {
			pattern.WriteRune(char)
		}
	}
	return pattern.String()
}

// Unescape undoes Literal.
func Unescape(pattern string) string {
	return regexp.MustCompile(`(?s)\[(.)\]`).ReplaceAllString(pattern, "$1")
}

// match goes back only to the latest star, which keeps it from exploding.
func match(pattern, name string) bool {
	var afterStar, retry string
	starred := false
	for name != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			starred, afterStar, retry, pattern = true, rest, name, rest
			continue
		}
		char, size := utf8.DecodeRuneInString(name)
		if rest, ok := matchOne(pattern, char); ok {
			pattern, name = rest, name[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(retry)
		retry = retry[size:]
		pattern, name = afterStar, retry
	}
	return strings.Trim(pattern, "*") == ""
}

// matchOne reports whether the first element of pattern accepts char.
func matchOne(pattern string, char rune) (rest string, ok bool) {
	first, size := utf8.DecodeRuneInString(pattern)
	if first != '[' {
		return pattern[size:], size > 0 && (first == '?' || first == char)
	}
	members, negated, rest := cutClass(pattern)
	for low, high := range ranges(members) {
		ok = ok || low <= char && char <= high
	}
	return rest, members != "" && ok != negated
}

// cutClass splits the class that opens pattern from the rest. One that is never
// closed has no members. A ] in first place is a member.
func cutClass(pattern string) (members string, negated bool, rest string) {
	body := pattern[1:]
	negated = body != "" && (body[0] == '!' || body[0] == '^')
	if negated {
		body = body[1:]
	}
	end := strings.IndexByte(body[min(1, len(body)):], ']') + 1
	if end == 0 {
		return "", false, ""
	}
	return body[:end], negated, body[end+1:]
}

// ranges yields the bounds of each member of a class.
func ranges(members string) iter.Seq2[rune, rune] {
	return func(yield func(low, high rune) bool) {
		for rest := members; rest != ""; {
			low, size := utf8.DecodeRuneInString(rest)
			high := low
			rest = rest[size:]
			if len(rest) > 1 && rest[0] == '-' {
				high, size = utf8.DecodeRuneInString(rest[1:])
				rest = rest[1+size:]
			}
			if !yield(low, high) {
				return
			}
		}
	}
}

// validGlob reports whether every class is closed, and its ranges ascend.
func validGlob(pattern string) bool {
	for {
		start := strings.IndexByte(pattern, '[')
		if start < 0 {
			return true
		}
		members, _, rest := cutClass(pattern[start:])
		if members == "" {
			return false
		}
		for low, high := range ranges(members) {
			if low > high {
				return false
			}
		}
		pattern = rest
	}
}
