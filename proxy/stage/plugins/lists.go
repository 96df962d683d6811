package plugins

import (
	"slices"
	"strings"
)

// lists is allow_list and deny_list. An entry names a plugin or its file, with
// or without the extension.
type lists struct{ allow, deny []string }

func (l lists) empty() bool { return len(l.allow)+len(l.deny) == 0 }

func (l lists) selects(f file, name string) bool {
	return !mentions(l.deny, f, name) && (len(l.allow) == 0 || mentions(l.allow, f, name))
}

// unmatched returns the entries that name nothing known.
func (l lists) unmatched(candidates []*candidate) []string {
	return slices.DeleteFunc(slices.Concat(l.allow, l.deny), func(entry string) bool {
		return slices.ContainsFunc(candidates, func(c *candidate) bool { return mentions([]string{entry}, c.file, c.names...) })
	})
}

// undecided reports whether an unmatched entry may be meant for a plugin in c
// whose name cannot be read. Neither running nor skipping it would be safe.
func (l lists) undecided(c *candidate, unmatched []string) bool {
	return len(unmatched) > 0 && (c.err != nil || slices.Contains(c.names, "")) && !mentions(l.allow, c.file)
}

func mentions(list []string, f file, names ...string) bool {
	names = append([]string{f.name(), f.stem()}, names...)
	return slices.ContainsFunc(list, func(entry string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(entry, name) })
	})
}
