package router

import (
	"maps"
	"math"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// BM25's constants, and what a word counts for by where it stands.
const (
	saturation      = 1.2
	lengthEffect    = 0.5
	nameWeight      = 2
	parameterWeight = 0.2
	maxFieldBytes   = 4096
)

// keywords is a BM25 index. A score of 1 is about that of one rare word.
type keywords struct {
	positions map[toolID]int
	postings  map[string][]posting
}

type posting struct {
	tool  int
	score float64
	// share is how much of the tool's name the term is.
	share float64
}

func newKeywords(tools []*call.Tool) *keywords {
	k := &keywords{positions: make(map[toolID]int, len(tools)), postings: map[string][]posting{}}
	s, lengths, total := stems{}, make([]float64, len(tools)), 0.0
	add := func(tool int, text string, weight float64, isName bool) {
		terms := s.terms(text[:min(len(text), maxFieldBytes)])
		for _, term := range terms {
			list := k.postings[term]
			if len(list) == 0 || list[len(list)-1].tool != tool {
				list = append(list, posting{tool: tool})
				k.postings[term] = list
			}
			list[len(list)-1].score += weight
			if isName {
				list[len(list)-1].share += 1 / float64(len(terms))
			}
		}
		lengths[tool] += weight * float64(len(terms))
	}
	for i, t := range tools {
		k.positions[idOf(t)] = i
		add(i, t.Name, nameWeight, true)
		add(i, t.Server, 1, false)
		if !strings.HasSuffix(t.Listed, t.Name) { // an alias
			add(i, t.Listed, nameWeight, false)
		}
		add(i, wire.Text(wire.Get(t.Definition, "description")), 1, false)
		for name, schema := range wire.Members(wire.Get(t.Definition, "inputSchema", "properties")) {
			add(i, name+" "+wire.Text(wire.Get(schema, "description")), parameterWeight, false)
		}
		total += lengths[i]
	}
	rarity := func(holders int) float64 {
		return math.Log(1 + (float64(len(tools)-holders)+0.5)/(float64(holders)+0.5))
	}
	for _, list := range k.postings {
		weight := rarity(len(list)) / rarity(1) * (saturation + 1)
		for i, p := range list {
			length := lengths[p.tool] * float64(len(tools)) / total
			list[i].score = weight * p.score / (p.score + saturation*(1-lengthEffect+lengthEffect*length))
		}
	}
	return k
}

// hit is how well one tool answers a request's words.
type hit struct {
	score   float64
	overlap float64 // the part of its name that the request has
}

// search returns a hit for each of n tools.
func (k *keywords) search(query string, n int) []hit {
	hits, terms := make([]hit, n), weights(query)
	for _, term := range slices.Sorted(maps.Keys(terms)) { // so that equal tools get equal sums
		weight := terms[term]
		for _, p := range k.postings[term] {
			hits[p.tool].score += weight * p.score
			hits[p.tool].overlap += weight * p.share
		}
	}
	return hits
}
