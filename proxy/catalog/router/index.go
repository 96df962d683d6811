package router

import (
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/call"
)

// retryAfter spaces the attempts to get a model that could not be had.
const retryAfter = 5 * time.Minute

// index is one catalog, made ready for searching only when that is needed.
type index struct {
	tools    []*call.Tool
	keywords func() *keywords
	embedder *embedder // nil without a model

	vectors  atomic.Pointer[vectors] // set once all tools are embedded
	replaced atomic.Bool
	tried    atomic.Pointer[time.Time]
}

func newIndex(tools []*call.Tool, e *embedder) *index {
	return &index{tools: tools, embedder: e, keywords: sync.OnceValue(func() *keywords { return newKeywords(tools) })}
}

// takeTurn reports whether the caller should try to embed the catalog now.
func (x *index) takeTurn() bool {
	now, last := time.Now(), x.tried.Load()
	return x.vectors.Load() == nil && (last == nil || now.Sub(*last) > retryAfter) && x.tried.CompareAndSwap(last, &now)
}

// embed returns once the index has its vectors, or has been replaced.
func (x *index) embed() error {
	if x.embedder == nil || len(x.tools) == 0 || x.vectors.Load() != nil {
		return nil
	}
	all, err := x.embedder.tools(x.tools, x.replaced.Load)
	if all != nil {
		x.vectors.Store(newVectors(all))
	}
	return err
}
