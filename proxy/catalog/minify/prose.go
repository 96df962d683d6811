package minify

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Lengths in characters.
const (
	hintLength    = 64 // of a parameter's description, at the level Brief
	captionLength = 48 // of a tool's description, at the level Signature
)

// summary shortens a tool's description to at most limit characters: what the
// tool does, then its warnings, then whatever else fits.
func summary(text string, limit int) string {
	all := sentences(text)
	if len(all) == 0 {
		return clip(strings.TrimSpace(text), limit)
	}
	keep := make([]bool, len(all))
	room := limit + 1
	take := func(i int) bool {
		if length := utf8.RuneCountInString(all[i].text) + 1; !keep[i] && length <= room {
			keep[i], room = true, room-length
		}
		return keep[i]
	}
	main := purpose(all)
	all[main].text = clip(all[main].text, limit)
	take(main)
	for i, s := range all {
		if i < main || hasWord(s.text, isWarning) {
			take(i)
		}
	}
	for i := main + 1; i < len(all) && !all[i].headed && take(i); i++ {
	}
	var kept []string
	for i, s := range all {
		if keep[i] {
			kept = append(kept, s.text)
		}
	}
	return strings.Join(kept, " ")
}

// Opening returns a tool's description without decoration, from the sentence
// that says what the tool does.
func Opening(description string) string {
	all := sentences(description)
	var texts []string
	for _, s := range all[purpose(all):] {
		texts = append(texts, s.text)
	}
	return strings.Join(texts, " ")
}

// caption says in a few words what a tool does, or is "" where its name does:
// a name of several words, one of which the description takes up.
func caption(text, name string, limit int) string {
	if all := sentences(text); len(all) > 0 {
		text = all[purpose(all)].text
	}
	parts := strings.FieldsFunc(strings.ToLower(name), isNotWord)
	if len(parts) > 1 && hasWord(text, func(word string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return len(part) > 2 && strings.HasPrefix(word, part) })
	}) {
		return ""
	}
	return clip(text, min(limit, captionLength))
}

// purpose finds the sentence that says what a tool does: the one that is
// announced as such, or the first that is more than a title or a caution.
func purpose(all []sentence) int {
	if i := slices.IndexFunc(all, func(s sentence) bool { return s.announced }); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(all[:min(len(all), 3)], func(s sentence) bool {
		label, _, labelled := strings.Cut(s.text, ":")
		return (strings.Contains(s.text, " ") || len(s.text) > 20) && (!labelled || !hasWord(label, isWarning))
	}))
}

// hint returns the parts of a parameter's description that give a unit, a
// format or a warning, or "".
func hint(text string) string {
	var kept []string
	room := hintLength
	if !hasWord(text, isCue) {
		return ""
	}
	for _, s := range sentences(text) {
		sentence := s.text
		words := strings.Fields(sentence)
		cue := slices.IndexFunc(words, func(word string) bool { return hasWord(word, isCue) })
		if cue < 0 {
			continue
		}
		if len(sentence) > room && !hasWord(sentence, isWarning) {
			// Start at the nearest word that leads up to the cue.
			from := cue
			for from > max(cue-3, 0) && words[from] != "in" && words[from][0] != '(' && words[from] != "e.g." {
				from--
			}
			sentence = strings.Join(words[from:], " ")
		}
		if len(kept) == 0 || len(sentence) <= room {
			kept = append(kept, clip(sentence, room))
			room -= len(sentence) + 1
		}
	}
	return strings.Join(kept, " ")
}

func isWarning(word string) bool {
	switch word {
	case "warning", "caution", "danger", "dangerous", "important", "deprecated", "irreversible", "irreversibly",
		"undone", "permanent", "permanently", "destructive", "overwrite", "overwrites", "overwritten", "never",
		"reverted", "unrecoverable", "irrevocable", "careful":
		return true
	}
	return false
}

func isCue(word string) bool {
	switch word {
	case "ms", "milliseconds", "microseconds", "nanoseconds", "seconds", "sec", "secs", "minutes", "mins", "hours", "days", "weeks",
		"bytes", "kb", "kib", "mb", "mib", "gb", "gib", "pixels", "px", "percent", "percentage", "degrees", "radians",
		"meters", "metres", "kilometers", "kilometres", "km", "miles", "feet", "inches", "grams", "kg", "pounds", "lbs",
		"celsius", "fahrenheit", "cents", "usd",
		"iso", "iso8601", "rfc", "rfc3339", "yyyy", "hh", "utc", "unix", "epoch", "iana", "uuid", "base64", "hex",
		"format", "formatted", "encoded", "separated", "delimited", "regex", "glob", "cron", "absolute", "indexed",
		"valid", "g": // of "e.g."
		return true
	}
	return isWarning(word)
}

func hasWord(text string, matches func(string) bool) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isNotWord) {
		if matches(word) {
			return true
		}
	}
	return false
}

// clip cuts text to at most limit characters, between words where it can.
func clip(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	if limit < 1 {
		return ""
	}
	text = string([]rune(text)[:limit])
	_, last := utf8.DecodeLastRuneInString(text)
	end := len(text) - last
	if space := strings.LastIndexByte(text, ' '); space > end/2 {
		end = space
	}
	return strings.TrimRight(text[:end], " ,;:(") + "…"
}
