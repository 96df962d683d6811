package router

import "math"

type vector []float32

func (v vector) dot(w vector) float64 {
	var sum float32
	w = w[:min(len(v), len(w))]
	for i := range w {
		sum += v[i] * w[i]
	}
	return float64(sum)
}

// plus adds a multiple of w to v, in place.
func (v vector) plus(factor float64, w vector) vector {
	for i := range min(len(v), len(w)) {
		v[i] += float32(factor) * w[i]
	}
	return v
}

func (v vector) unit() vector { return v.plus(1/math.Sqrt(v.dot(v))-1, v) }

// A tool that is unlike all the others serves a narrow need, and is seldom the
// one that is meant. It loses up to typical*nicheWeight. Above typical nothing
// is gained, so that a large server does not crowd out the small ones.
const (
	typical     = 0.25
	nicheWeight = 0.5
)

// vectors is the meaning of each tool of an index.
type vectors struct {
	tools []vector
	niche []float64
}

func newVectors(tools []vector) *vectors {
	mean := make(vector, len(tools[0]))
	for _, tool := range tools {
		mean.plus(1/float64(len(tools)), tool)
	}
	v := &vectors{tools: tools, niche: make([]float64, len(tools))}
	for i, tool := range tools {
		v.niche[i] = nicheWeight * max(typical-tool.dot(mean), 0)
	}
	return v
}

func (v *vectors) similarity(tool int, query vector) float64 {
	return v.tools[tool].dot(query) - v.niche[tool]
}
