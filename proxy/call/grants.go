package call

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/localfs"
)

// Grants is what a person has allowed a session. It is safe for concurrent use.
type Grants struct {
	mu      sync.Mutex // orders changes
	current atomic.Pointer[[]configs.Granted]
}

// Grants returns the session's grants.
func (s *Session) Grants() *Grants { return State[Grants](s) }

// All returns the grants in force, oldest first. The slice is never modified.
func (g *Grants) All() []configs.Granted {
	if all := g.current.Load(); all != nil {
		return *all
	}
	return nil
}

// Add puts a grant in force, in place of an equal one.
func (g *Grants) Add(granted configs.Granted) {
	granted.Since = time.Now()
	g.replace(granted.Grant, granted)
}

// Revoke ends a grant, and reports whether it was in force.
func (g *Grants) Revoke(grant configs.Grant) bool { return g.replace(grant) }

func (g *Grants) replace(old configs.Grant, with ...configs.Granted) (found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.All()
	kept := slices.DeleteFunc(slices.Clone(before), func(granted configs.Granted) bool { return granted.Grant == old })
	g.current.Store(new(append(kept, with...)))
	return len(kept) < len(before)
}

// Find returns a grant that allows what is needed.
func (g *Grants) Find(needed configs.Grant) (configs.Granted, bool) {
	for _, granted := range g.All() {
		if covers(granted.Grant, needed) {
			return granted, true
		}
	}
	return configs.Granted{}, false
}

func covers(granted, needed configs.Grant) bool {
	inFolder := needed.Value != "" && localfs.Within(needed.Value, granted.Value)
	switch granted.Kind {
	case configs.GrantTool:
		return needed.Kind == granted.Kind && needed.Server == granted.Server && needed.Tool == granted.Tool && (granted.Value == "" || inFolder)
	case configs.GrantServer:
		return needed.Kind == configs.GrantTool && needed.Server == granted.Server
	case configs.GrantWrites:
		return needed.Kind == configs.GrantTool && inFolder
	case configs.GrantPath, configs.GrantRoot:
		return needed.Kind == granted.Kind && inFolder
	}
	return granted == needed
}
