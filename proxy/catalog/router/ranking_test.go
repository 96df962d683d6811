package router

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/testdata/need"
)

// withModel keeps the real model, which is downloaded once, with the test peers.
func withModel(t testing.TB) func(*configs.Routing) {
	t.Setenv("SPINE_HOME", filepath.Join(need.Peer(t, "."), "model"))
	return func(r *configs.Routing) { r.EmbeddingModel = configs.DefaultModel }
}

func realTools(t testing.TB) (tools []*call.Tool) {
	for _, tool := range need.Catalogs(t) {
		tools = append(tools, newTool(tool.Server, tool.Definition))
	}
	return tools
}

type request struct {
	Query    string
	Relevant []string
}

// labelled returns a set of tools and requests. The sets "everyday" and "casual"
// are model-labelled, and ask for the real catalogs' tools in other words. The
// synonyms were written for the first, and before the second.
func labelled(t testing.TB, set string) (tools []*call.Tool, requests []request) {
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	path := "testdata/" + set + ".jsonl"
	if set == "everyday" || set == "casual" {
		tools = realTools(t)
	} else {
		path = need.Shared(t, "retrieval/"+set+"/queries.jsonl")
		for definition := range wire.Elements(read(need.Shared(t, "retrieval/"+set+"/tools.json"))) {
			tools = append(tools, newTool(wire.Text(wire.Get(definition, "server")), definition))
		}
	}
	for line := range strings.Lines(string(read(path))) {
		requests = append(requests, request{})
		if err := json.Unmarshal([]byte(line), &requests[len(requests)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return tools, requests
}

func quality(t testing.TB, g *rig, requests []request) map[string]float64 {
	figures, share := map[string]float64{}, 1/float64(len(requests))
	for _, request := range requests {
		matches, err := g.Search(t.Context(), request.Query)
		if err != nil {
			t.Fatal(err)
		}
		first := len(g.visible) + 15
		for place, m := range matches {
			if slices.Contains(request.Relevant, m.Tool.Server+"/"+m.Tool.Name) {
				first = min(first, place)
				if place < 5 {
					figures["recall@5"] += share / float64(len(request.Relevant))
				}
			}
		}
		for _, k := range []int{1, 5, 15} {
			if first < k {
				figures[fmt.Sprint("hit@", k)] += share
			}
		}
	}
	return figures
}

func TestKeywordsMatchTheBaseline(t *testing.T) {
	for set, baseline := range map[string]float64{"toole": 0.605, "mcpproxy": 0.851} {
		tools, requests := labelled(t, set)
		if got := quality(t, newRig(t, tools, nil), requests)["hit@5"]; got < baseline {
			t.Errorf("%s: hit@5 is %.3f", set, got)
		}
	}
}

// BenchmarkRanking reports quality. The weights were tuned on the even requests
// of each set, counting from 0; the odd ones were held out.
func BenchmarkRanking(b *testing.B) {
	for _, set := range []string{"toole", "mcpproxy", "everyday", "casual"} {
		for _, by := range []string{"keywords", "model"} {
			b.Run(set+"/"+by, func(b *testing.B) {
				var edit func(*configs.Routing)
				if by == "model" {
					edit = withModel(b)
				}
				tools, requests := labelled(b, set)
				g := newRig(b, tools, edit)
				for parity, part := range []string{"tuning", "held-out"} {
					var half []request
					for i := parity; i < len(requests); i += 2 {
						half = append(half, requests[i])
					}
					b.Run(part, func(b *testing.B) {
						var figures map[string]float64
						for b.Loop() {
							figures = quality(b, g, half)
						}
						for unit, figure := range figures {
							b.ReportMetric(figure, unit)
						}
					})
				}
			})
		}
	}
}

// BenchmarkSearch times spine_set_context over copies of the real catalogs.
// With the model, the query is really embedded and the tools' vectors are random.
func BenchmarkSearch(b *testing.B) {
	originals, requests := labelled(b, "everyday")
	_, long := labelled(b, "toole")
	for _, size := range []int{3000, 30_000} {
		tools, random := make([]*call.Tool, size), make([]vector, size)
		for i := range tools {
			original := originals[i%len(originals)]
			tools[i], random[i] = newTool(fmt.Sprint(original.Server, i/len(originals)), original.Definition), make(vector, 384)
			for j := range random[i] {
				random[i][j] = float32(rand.NormFloat64() / 20)
			}
		}
		b.Run(fmt.Sprint(size, "/index"), func(b *testing.B) {
			for b.Loop() {
				newKeywords(tools)
			}
		})
		search := func(b *testing.B, g *rig, requests []request) {
			g.find("warm up")
			for i := 0; b.Loop(); i++ {
				g.find(requests[i%len(requests)].Query)
			}
		}
		b.Run(fmt.Sprint(size, "/keywords"), func(b *testing.B) { search(b, newRig(b, tools, nil), requests) })
		for name, requests := range map[string][]request{"short": requests, "long": long} {
			b.Run(fmt.Sprint(size, "/model/", name), func(b *testing.B) {
				g := newRig(b, tools, withModel(b))
				x := g.index.Load()
				if _, err := x.embedder.identify(); err != nil {
					b.Fatal(err)
				}
				x.vectors.Store(newVectors(random))
				search(b, g, requests)
			})
		}
	}
}
