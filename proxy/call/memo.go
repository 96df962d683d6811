package call

import (
	"sync"
	"sync/atomic"
)

// memoSize bounds a Memo: tools that the catalog has replaced are never asked
// for again, and must not pile up.
const memoSize = 1 << 14

// Memo remembers what a stage has worked out about each tool. The zero value
// is empty, and it is safe for concurrent use.
type Memo[T any] struct {
	values sync.Map
	size   atomic.Int32
}

// Get returns the value for t, and computes it if it is not remembered.
func (m *Memo[T]) Get(t *Tool, compute func(*Tool) T) T {
	if value, ok := m.values.Load(t); ok {
		return value.(T)
	}
	if m.size.Add(1)%memoSize == 0 {
		m.values.Clear()
	}
	value := compute(t)
	m.values.Store(t, value)
	return value
}
