//go:build darwin || linux

package confine

import (
	"strings"
	"testing"
)

// Seatbelt goes by the last rule that matches.
func TestSeatbeltPutsEachRuleAfterThoseAboveIt(t *testing.T) {
	rest := Policy{Rules: Sorted(map[string]Access{`/w"x`: Write, `/w"x/.git/hooks`: Read, `/w"x/.env`: Hidden})}.seatbelt("3128")
	for _, want := range []string{
		"(deny default)", `(remote tcp "localhost:3128")`, `file-write* (subpath "/w\"x"))`,
		`(deny file-read-data file-read-xattr file-write* (subpath "/w\"x/.env"))`,
		`(deny file-write* (subpath "/w\"x/.git/hooks"))`, `(deny file-write-unlink (literal "/w\"x/.git"))`,
	} {
		_, after, found := strings.Cut(rest, want)
		if !found {
			t.Fatalf("no %s in:\n%s", want, rest)
		}
		rest = after
	}
}
