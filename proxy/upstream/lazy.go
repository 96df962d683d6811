package upstream

import (
	"log/slog"
	"time"

	"spine/proxy/transport"
	"spine/proxy/transport/process"
	"spine/proxy/wire"
)

// A server whose lists are known runs from its first use. One that was started only
// to be listed stops again, unless it turns out to be of use just by running.

const (
	// linger is how long a server is watched after it has been listed again.
	linger = 2 * time.Second
	// settling is how long after its lists a server may still be speaking of its start.
	settling = 750 * time.Millisecond
)

func (s *Server) stopsWhenIdle() bool {
	lazy := s.settings.Load().Lazy
	return lazy != nil && *lazy
}

// stays reports whether the server should run although nothing waits for it.
func (s *Server) stays() bool {
	if lazy := s.settings.Load().Lazy; lazy != nil {
		return !*lazy
	}
	return s.used.Load() || s.resident.Load()
}

// wanted reports whether the server should be started unasked. It needs the lock.
func (s *Server) wanted() bool {
	return s.stays() || s.Catalog() == nil || s.trust == trustInherited || s.trust == trustOtherClient && !s.stopsWhenIdle()
}

// use notes that the server is needed for more than its lists.
func (s *Server) use() {
	if !s.used.Load() {
		s.used.Store(true)
	}
}

// idleLeft is how long c, to a server that does not stay, may yet be idle.
func (s *Server) idleLeft(c *conn) time.Duration {
	limit := s.settings.Load().Idle.Duration()
	if s.interests.subscribed() {
		return limit
	}
	if !s.used.Load() && !c.firstEver {
		limit = min(limit, linger)
	}
	return limit - c.idleFor()
}

func (s *Server) residentKey() string { return s.launch + "/resident" }

func (s *Server) recallResidence() {
	if reason, _ := s.pool.deps.Cache.Get(catalogBucket, s.residentKey()); reason != nil {
		s.resident.Store(true)
	}
}

// reside notes, for every later start too, that the server is of use just by running.
func (s *Server) reside(reason string) {
	if !s.resident.Swap(true) {
		slog.Debug("server " + s.Name + ": it starts with spine from now on, because " + reason)
		s.cache([]byte(reason), s.residentKey())
	}
}

// noteListed follows the first lists of c.
func (s *Server) noteListed(c *conn) {
	if !s.used.Load() {
		s.relistResources()
		c.examine()
	}
	s.stampLists()
}

// mayBecomeResident reports whether what the server does may yet make it resident. After a call, anything may be that call's doing.
func (c *conn) mayBecomeResident() bool {
	return !c.called.Load() && !c.server.resident.Load() && c.server.settings.Load().Lazy == nil
}

// examine looks for signs that the server is of use just by running.
func (c *conn) examine() {
	local, isLocal := c.transport.(transport.Local)
	switch catalog := c.server.Catalog(); {
	case !c.mayBecomeResident():
	case catalog.Has("experimental", "claude/channel"):
		c.server.reside("it pushes messages to its client")
	case catalog.count(Tools)+catalog.count(Prompts) == 0 && !catalog.Has("resources"):
		c.server.reside("it offers nothing that could be called")
	case isLocal && process.Listens(local.PID()):
		c.server.reside("it listens on a port")
	}
}

// watchForResidence takes a notification as a sign too, unless it is one that many servers send as they start.
func (c *conn) watchForResidence(m wire.Message) {
	if !c.mayBecomeResident() {
		return
	}
	switch m.Method {
	case "notifications/progress", "notifications/cancelled", "notifications/subscriptions/acknowledged":
		return
	case "notifications/message", Tools.Changed(), Prompts.Changed(), Resources.Changed():
		if c.server.conn.Load() != c || c.idleFor() < settling {
			return
		}
	}
	c.server.reside("it sends notifications unasked")
}
