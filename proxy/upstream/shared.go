package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"spine/configs"
	"spine/proxy/host"
	"spine/proxy/sandbox"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

// errMoved is routine, like the end of a remote session: nothing has run, and another copy will take it.
var errMoved = fmt.Errorf("this window needs another copy: %w", transport.ErrSessionExpired)

// profileShare returns what the server's profile says of sharing it, or "".
func (s *Server) profileShare() string {
	if profile := s.pool.config.Load().ProfileOf(s.settings.Load()); profile != nil {
		return profile.Share
	}
	return ""
}

// share says which windows may use one copy. The modern revision keeps no state for a connection.
func (s *Server) share() string {
	if deps := s.pool.deps; !s.onStdio() || deps.OneShot || deps.Clients.Shared() {
		return configs.ShareNone
	}
	byProfile := s.profileShare()
	switch share, known := cmp.Or(s.settings.Load().Share, byProfile), s.Catalog(); {
	case share == configs.ShareAll && byProfile == configs.ShareProject:
		return byProfile
	case share != "":
		return share
	case known != nil && known.Revision == wire.RevisionModern && s.pool.hello.Load().firstEra(known.Only) == eraModern:
		return configs.ShareAll
	}
	return configs.ShareNone
}

func (c *conn) shared() bool { return c.share != configs.ShareNone }

// misplaced reports whether c leads to the wrong copy. A copy of its own that
// has only just shown its revision may stay.
func (c *conn) misplaced() bool {
	s := c.server
	return c.moved.Load() || (c.shared() || s.settings.Load().Share != "") && c.share != s.share()
}

// join connects to the host of a shared server.
func (s *Server) join(ctx context.Context, c *conn, r sandbox.Request) (transport.Conn, error) {
	request := host.Request{
		Config: r.Config, Server: r.Server, Version: string(s.pool.deps.Identity), Kind: c.hello.kind(),
		InProject: c.share == configs.ShareProject,
		Placeless: c.share == configs.ShareAll && cmp.Or(r.Server.Share, s.profileShare()) != "",
	}
	request.Window, request.Project = s.pool.deps.Window()
	if s.profileShare() == configs.ShareAll { // it treats every client alike
		request.Kind = ""
	}
	s.mu.Lock()
	request.Place = s.place
	s.mu.Unlock()
	return host.Dial(ctx, request, r.Gate, c)
}

// leaving is what the end of a connection means for a shared server.
func leaving(cause error) host.Leaving {
	_, timedOut := errors.AsType[timeoutError](cause) // of its first lists
	switch {
	case errors.Is(cause, errRestartAsked):
		return host.Restart
	case errors.Is(cause, errHung), errors.Is(cause, errNoStart), timedOut:
		return host.Hung
	}
	return host.Done
}

// inOtherEra reports whether a refusal is the host's, and so says nothing of the server.
func inOtherEra(err error) bool {
	refusal, ok := errors.AsType[*wire.Error](err)
	return ok && refusal.Code == host.CodeOtherEra
}

// Joined implements host.Receiver.
func (c *conn) Joined(roster host.Roster) {
	if len(roster.Windows) > 1 {
		c.called.Store(true)
	}
	c.server.pool.deps.Changed()
}

// Stderr implements host.Receiver. What may be about another window's call is
// shown to people, and is never quoted to this window's model.
func (c *conn) Stderr(said host.Stderr) {
	c.server.heard(said.Line)
	if said.Foreign {
		c.server.health.unquote()
	}
}

// Moved implements host.Receiver.
func (c *conn) Moved(place string) {
	c.server.update(func() { c.server.place = place })
	c.moved.Store(true)
	c.server.poke()
}

// Unsent implements host.Receiver.
func (c *conn) Unsent(id int64) {
	c.withPending(wire.Marshal(id), func(p *pending) { c.finish(p, errMoved) })
}
