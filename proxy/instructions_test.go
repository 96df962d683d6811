package proxy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestInstructionsAreShortenedFairly(t *testing.T) {
	const limit = 2048
	rapid.Check(t, func(t *rapid.T) {
		var sections []section
		for i, words := range rapid.SliceOfN(rapid.IntRange(1, 700), 1, 12).Draw(t, "lengths") {
			sections = append(sections, section{heading: fmt.Sprintf("## s%d\n", i), text: strings.Repeat(fmt.Sprintf("é%c ", 'A'+i), words)})
		}
		got := fitSections(slices.Clone(sections), limit)
		if utf8.RuneCountInString(got) > limit || strings.Contains(got, instructionsTool) == fits(sections, limit) {
			t.Fatalf("%d characters:\n%s", utf8.RuneCountInString(got), got)
		}
		share := (limit-len(shortenedNotice))/len(sections) - 20
		for _, s := range sections {
			runes := []rune(s.text)
			if !strings.Contains(got, s.heading+string(runes[:min(len(runes), share)])) {
				t.Fatalf("%s has less than its share:\n%s", s.heading, got)
			}
		}
	})
}
