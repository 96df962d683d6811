package router

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"spine/proxy/call"
)

// What is added to a tool's similarity in meaning.
const (
	keywordWeight = 0.07
	overlapWeight = 0.02
	recentWeight  = 0.05
)

// maxQueryBytes is how much of a request is read.
const maxQueryBytes = 4096

// Match is a tool that answers a request.
type Match struct {
	Tool  *call.Tool
	Score float64 // about 0 to 1; above every other for a tool that the request names
}

// Search ranks the whole catalog, best first. It waits for the model to be
// downloaded and the catalog to be embedded. If that fails it returns the
// ranking by keywords, with the reason.
func (r *Router) Search(ctx context.Context, query string) ([]Match, error) {
	x := r.index.Load()
	defer context.AfterFunc(ctx, x.embedder.close)()
	indexErr := x.embed()
	matches, err := r.rank(ctx, x, query, x.tools, nil, len(x.tools))
	return matches, cmp.Or(indexErr, err)
}

// rank returns the best n of the candidates. An error says why they are ranked
// by keywords although the catalog is embedded.
func (r *Router) rank(ctx context.Context, x *index, query string, candidates []*call.Tool, recent []toolID, n int) ([]Match, error) {
	routing := r.config.Load().Routing
	query = query[:min(len(query), maxQueryBytes)]
	named, only := namedIn(query, candidates)
	var matches []Match
	for _, t := range named {
		matches = append(matches, Match{t, 2})
	}
	if only {
		return matches, nil
	}

	var meaning vector
	var err error
	vectors := x.vectors.Load()
	if vectors != nil {
		meaning, err = x.embedder.query(ctx, query)
	}
	keywords := x.keywords()
	hits := keywords.search(query, len(x.tools))
	for _, t := range candidates {
		i, indexed := keywords.positions[idOf(t)]
		if !indexed || meaning == nil && hits[i].score == 0 || slices.Contains(named, t) {
			continue
		}
		score := hits[i].score / (hits[i].score + 1)
		if meaning != nil {
			score = vectors.similarity(i, meaning) + keywordWeight*hits[i].score
		}
		if routing.Rerank {
			score += overlapWeight * hits[i].overlap
			if age := slices.Index(recent, idOf(t)); age >= 0 {
				score += recentWeight * (1 - float64(age)/recentTools)
			}
		}
		if score > 0 && score >= routing.SimilarityThreshold {
			matches = append(matches, Match{t, min(score, 1.99)})
		}
	}
	slices.SortFunc(matches, func(a, b Match) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return strings.Compare(a.Tool.Listed, b.Tool.Listed)
	})
	return matches[:min(len(matches), max(n, len(named)))], err
}

// namedIn returns the tools that a request names, and whether it says nothing
// else. Among other words, a name that is a plain word names nothing.
func namedIn(query string, candidates []*call.Tool) (named []*call.Tool, only bool) {
	seen := map[string]bool{} // by word: whether it is a name
	for word := range strings.FieldsFuncSeq(query, func(char rune) bool { return unicode.IsSpace(char) || char == ',' }) {
		seen[strings.Trim(word, "`'\"().:?")] = false
	}
	var distinct []*call.Tool
	for _, t := range candidates {
		for _, name := range t.Names {
			if _, said := seen[name]; said {
				seen[name] = true
				if !slices.Contains(named, t) {
					named = append(named, t)
				}
				if len(call.Words(name)) > 1 && !slices.Contains(distinct, t) {
					distinct = append(distinct, t)
				}
			}
		}
	}
	for _, isName := range seen {
		if !isName {
			return distinct, false
		}
	}
	return named, true
}
