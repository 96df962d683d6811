package configs

import (
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMatch(t *testing.T) {
	for pattern, names := range map[string][2]string{ // one that matches, one that does not
		"*delete*":                     {"repo/delete/all", "Delete"},
		"a?c":                          {"a/c", "ac"},
		"[!a-c]é":                      {"日é", "bé"},
		"[]-]":                         {"-", "a"},
		`a\*`:                          {`a\b`, "a*"},
		strings.Repeat("*a", 30) + "b": {strings.Repeat("a", 999) + "b", strings.Repeat("a", 999)},
	} {
		if !Match(pattern, names[0]) || Match(pattern, names[1]) {
			t.Errorf("%q must match only the first of %q", pattern, names)
		}
	}
}

func TestMatchAgreesWithPathMatchWithoutSlashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "?", "[ab]", "[!a]", "[a-c]"}), 0, 6).Draw(t, "pattern"), "")
		name := rapid.StringOfN(rapid.SampledFrom([]rune("abcd")), 0, 6, -1).Draw(t, "name")
		if want, _ := path.Match(strings.ReplaceAll(pattern, "!", "^"), name); Match(pattern, name) != want {
			t.Fatalf("want %v", want)
		}
	})
}
