package flow

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinksAreThoseThatAWholeReadingFinds(t *testing.T) {
	parts := []string{"https://a.example/x", `http:\/\/b.example`, `http:\\\/\\\/c.example`, `http\u003a//d.example`, `http:\u002f/e.example`, " ", `\n`, `\"`, "(", ")", ":", "word", ","}
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		raw := []byte(strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), ""))
		want := slices.DeleteFunc(slices.Collect(names(raw, reading{})), func(name string) bool { return !strings.HasPrefix(name, linkName) })
		if got := slices.Collect(links(raw)); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
