package catalog

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Through any history of catalogs, names fit, are distinct, route to their
// owner, and never pass to another.
func TestNamesHoldThroughAnyHistory(t *testing.T) {
	fits := regexp.MustCompile(`^[A-Za-z0-9_-]{1,52}$`)
	words := rapid.SampledFrom([]string{"a", "b", "a__b", "b__a", "a__a__b", "a.b", "a_b", "a/b", "é", "è", strings.Repeat("x", 30), strings.Repeat("x", 60), strings.Repeat("x", 70), strings.Repeat("x", 71)})
	claims := rapid.Custom(func(t *rapid.T) *claim {
		c := &claim{owner: owner{words.Draw(t, "server"), words.Draw(t, "name")}}
		c.wanted = c.name
		if rapid.IntRange(0, 4).Draw(t, "aliased") == 0 {
			c.wanted = words.Draw(t, "alias")
		}
		return c
	})
	rapid.Check(t, func(t *rapid.T) {
		promised := names{}
		for range 4 {
			catalog := rapid.SliceOfDistinct(claims, func(c *claim) owner { return c.owner }).Draw(t, "catalog")
			table := assign(catalog, promised, fitToolName)
			shorten(catalog, table, promised, 52)
			for _, c := range catalog {
				if !fits.MatchString(c.listed) || table[c.listed] != c.owner || table[c.full] != c.owner || table[c.qualified] != c.owner {
					t.Fatalf("%+v is routed to %v and %v", c, table[c.listed], table[c.qualified])
				}
			}
			for name, o := range table {
				if earlier, ok := promised[name]; ok && earlier != o {
					t.Fatalf("%q passed from %v to %v", name, earlier, o)
				}
			}
			maps.Copy(promised, table)
		}
	})
}
