package session

import (
	"slices"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// identify works out who sent r, and in which revision.
func (r *request) identify() *wire.Error {
	s, meta := r.session, wire.Get(r.Params, "_meta")
	if !wire.IsAbsent(meta) && !wire.IsObject(meta) {
		return wire.Errorf(wire.CodeInvalidParams, "_meta must be an object")
	}
	version, c := wire.Get(meta, wire.MetaVersion), s.client.Load()
	switch handshaken := c != nil && c.revision != ""; {
	case version != nil && (!handshaken || wire.Text(version) >= wire.RevisionModern) || r.Method == "server/discover":
		return r.identifyModern(meta)
	case r.Method == "initialize":
		return r.identifyHandshake()
	case handshaken:
		r.as, r.revision, r.capabilities = c.Session, c.revision, c.capabilities
		r.followsHandshake = r.Method != "ping"
		if r.followsHandshake {
			s.completeStep(stepConfirmed)
		}
	case r.Method == "ping":
	case c != nil:
		return r.identifyModern(meta)
	default:
		return wire.Errorf(wire.CodeInvalidParams, "send initialize first, or give %s and %s in _meta", wire.MetaVersion, wire.MetaCapabilities)
	}
	return nil
}

func (r *request) identifyHandshake() *wire.Error {
	asked := wire.Get(r.Params, "protocolVersion")
	if !wire.IsString(asked) {
		return wire.Errorf(wire.CodeInvalidParams, "initialize needs protocolVersion, a string")
	}
	r.revision = wire.Text(asked)
	if r.modern() || !slices.Contains(wire.Revisions, r.revision) {
		r.revision = wire.RevisionHandshake
	}
	r.capabilities = wire.Get(r.Params, "capabilities")
	if !wire.IsObject(r.capabilities) {
		r.capabilities = []byte("{}")
	}
	r.as = r.session.introduce(wire.Get(r.Params, "clientInfo"), r.revision, r.capabilities).Session
	return nil
}

func (r *request) identifyModern(meta []byte) *wire.Error {
	version := wire.Get(meta, wire.MetaVersion)
	r.revision, r.capabilities = wire.RevisionModern, wire.Get(meta, wire.MetaCapabilities)
	if !wire.IsString(version) || !wire.IsObject(r.capabilities) {
		return wire.Errorf(wire.CodeInvalidParams, "_meta needs %s and %s", wire.MetaVersion, wire.MetaCapabilities)
	}
	if !wire.TextIs(version, wire.RevisionModern) {
		err := wire.Errorf(wire.CodeUnsupportedVersion, "Unsupported protocol version")
		err.Data = wire.Marshal(wire.Object{"supported": wire.Revisions, "requested": wire.Raw(version)})
		return err
	}
	if c := r.session.client.Load(); c != nil {
		r.as = c.Session
	} else if r.Method != "server/discover" { // a probe is no session yet
		r.as = r.session.introduce(wire.Get(meta, wire.MetaClient), "", nil).Session
	} else {
		r.session.hub.Rescope(r.viewer().Scope)
	}
	return nil
}

// client is what the other side has said of itself.
type client struct {
	*call.Session
	info         []byte
	revision     string // empty unless it made the handshake
	capabilities []byte
}

// introduce begins the session, unless it has begun.
func (s *session) introduce(info []byte, revision string, capabilities []byte) *client {
	s.mu.Lock()
	known := s.client.Load()
	c := known
	switch {
	case known == nil:
		c = &client{Session: s.describe(info, s.hub.Project), info: info, revision: revision, capabilities: capabilities}
		c.Program.Context = c.Program.LocalContext() // it reads a file, so not in describe, which each probe calls
	case revision != "":
		c = &client{Session: known.Session, info: known.info, revision: revision, capabilities: capabilities}
	}
	s.client.Store(c)
	s.mu.Unlock()
	if known == nil {
		s.begin(c)
	}
	return c
}

// The steps of the handshake. Any later request confirms it too, since some
// clients never say that they are initialised.
const (
	stepAnswered = 1 << iota
	stepConfirmed
)

func (s *session) completeStep(step uint32) {
	if s.handshake.Load()&step == 0 && s.handshake.Or(step) == (stepAnswered|stepConfirmed)&^step {
		close(s.initialized)
	}
}

func (s *session) isReady() bool { return s.handshake.Load() == stepAnswered|stepConfirmed }
