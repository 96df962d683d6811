package configs

import (
	"iter"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// pairSet holds the pairs of adjacent bytes in some text, hashed to bits. A name
// matches a pattern only if it has every pair of the pattern's literal parts,
// which rules out most of a long list of rules at a few instructions each.
type pairSet [4]uint64

func (s *pairSet) add(text string) {
	for i := 1; i < len(text); i++ {
		if text[i-1]|text[i] >= utf8.RuneSelf { // a broken character matches U+FFFD
			continue
		}
		bit := (uint32(text[i-1])<<8 | uint32(text[i])) * 0x9e3779b1 >> 24
		s[bit/64] |= 1 << (bit % 64)
	}
}

func (s *pairSet) covers(other *pairSet) bool {
	return other[0]&^s[0]|other[1]&^s[1]|other[2]&^s[2]|other[3]&^s[3] == 0
}

// manyRules is the length from which a list of rules is worth filtering.
const manyRules = 32

// ruleFilter holds the pairs of each pattern in a list of rules.
type ruleFilter struct {
	first *Rule
	pairs []pairSet
}

// latestFilter is kept beside the config, whose rules are copied and compared as plain values.
var latestFilter atomic.Pointer[ruleFilter]

// mayMatch yields, in order, the rules whose pattern may match any of names.
func mayMatch(rules []Rule, names []string) iter.Seq[*Rule] {
	return func(yield func(*Rule) bool) {
		var have pairSet
		var needs []pairSet
		if len(rules) >= manyRules {
			needs = filterOf(rules).pairs
			for _, name := range names {
				have.add(name)
			}
		}
		for i := range rules {
			if (needs == nil || have.covers(&needs[i])) && !yield(&rules[i]) {
				return
			}
		}
	}
}

func filterOf(rules []Rule) *ruleFilter {
	f := latestFilter.Load()
	if f == nil || f.first != &rules[0] || len(f.pairs) != len(rules) {
		f = &ruleFilter{&rules[0], make([]pairSet, len(rules))}
		for i := range rules {
			f.pairs[i] = pairsOfPattern(rules[i].Pattern)
		}
		latestFilter.Store(f)
	}
	return f
}

// pairsOfPattern returns the pairs that every match of a pattern has.
func pairsOfPattern(pattern string) (s pairSet) {
	for {
		end := strings.IndexAny(pattern, "*?[")
		if end < 0 {
			s.add(pattern)
			return s
		}
		s.add(pattern[:end])
		if pattern[end] == '[' {
			_, _, pattern = cutClass(pattern[end:])
		} else {
			pattern = pattern[end+1:]
		}
	}
}
