package catalog

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const maxNameLength = 64

// owner is a tool or a prompt, whatever it is listed as.
type owner struct{ server, name string }

// claim asks for the names of one owner.
type claim struct {
	owner
	wanted string // its alias, or its own name

	listed, qualified string // the answer
	full              string // what listed was before shorten
}

// names is a routing table.
type names map[string]owner

// take gives name to o, and reports false if another owner has it or was promised it.
func (table names) take(name string, o owner, promised names) bool {
	if holder, ok := promised[name]; ok && holder != o {
		return false
	}
	if _, ok := table[name]; !ok {
		table[name] = o
	}
	return table[name] == o
}

// assign gives each claim its names, and returns the table for them. A name in
// promised goes to no other owner. fit makes a name acceptable to clients.
func assign(claims []*claim, promised names, fit func(string) string) names {
	table := names{}
	take := func(name string, o owner) bool { return table.take(name, o, promised) }
	wanted, own := map[string]int{}, map[string]int{}
	present := map[owner]bool{}
	for _, c := range claims {
		present[c.owner] = true
		wanted[fit(c.wanted)]++
		own[c.name]++
		c.qualified = fit(c.server + "__" + c.name)
		for !take(c.qualified, c.owner) {
			c.qualified = withDigest(c.qualified, c.qualified+"\x00"+c.server+"\x00"+c.name, maxNameLength)
		}
	}
	for _, c := range claims {
		c.listed = fit(c.wanted)
		if wanted[c.listed] > 1 || !take(c.listed, c.owner) {
			c.listed = c.qualified
		}
	}
	// What is not listed stays callable where it is unambiguous.
	for _, c := range claims {
		take(c.server+"__"+c.name, c.owner)
		if own[c.name] == 1 && wanted[c.name] <= 1 {
			take(c.name, c.owner)
		}
	}
	for name, o := range promised {
		if present[o] {
			table[name] = o
		}
	}
	return table
}

// minServerPart is the least room in which a server's name and its digest still say something.
const minServerPart = 12

// shorten lists each tool under a name of at most length. The full name stays
// callable, and rules go on matching it, so they hold alike for every client.
func shorten(claims []*claim, table, promised names, length int) {
	for _, c := range claims {
		c.full = c.listed
		if len(c.full) <= length {
			continue
		}
		// The tool's own name tells the model more than its server's does.
		tool := "__" + fitToolName(c.name)
		if room := length - len(tool); c.full == c.qualified && room >= minServerPart {
			c.listed = withDigest(fitToolName(c.server), c.server, room) + tool
		} else {
			c.listed = withDigest(c.full, c.full, length)
		}
		for !table.take(c.listed, c.owner, promised) {
			c.listed = withDigest(c.listed, c.listed+"\x00"+c.full, length)
		}
	}
}

// fitToolName returns a name that matches [A-Za-z0-9_-]{1,64}.
func fitToolName(name string) string {
	lossy := name == "" || len(name) > maxNameLength
	fitted := strings.Map(func(char rune) rune {
		if char == '-' || 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' || '0' <= char && char <= '9' {
			return char
		}
		lossy = lossy || char > '~'
		return '_'
	}, name)
	if lossy {
		return withDigest(fitted, name, maxNameLength)
	}
	return fitted
}

// withDigest ends name in a digest of another text, within length.
func withDigest(name, of string, length int) string {
	suffix := fmt.Sprintf("_%.4x", sha256.Sum256([]byte(of)))
	return name[:min(len(name), length-len(suffix))] + suffix
}
