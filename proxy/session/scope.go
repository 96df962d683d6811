package session

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/transport"
	"spine/proxy/upstream"
	"spine/proxy/wire"
	"spine/store/event"
)

// rootsWait is how long a session's first requests wait for its client's roots.
const rootsWait = time.Second

// describe returns the session as the stages see it, given its clientInfo.
func (s *session) describe(info []byte, in project.Project) *call.Session {
	name := wire.Text(wire.Get(info, "name"))
	program := clients.Identify(s.hub.Client, name)
	names := []string{program.ID, s.user}
	if s.hub.Client == "" {
		names = append(names, name)
	}
	sink, _ := s.standalone.(transport.Anonymous)
	return &call.Session{
		Anonymous: sink != nil && sink.Anonymous(),
		ID:        s.id, User: s.user, Context: s.ctx, Program: program, Project: in.Root,
		Client: shorten(name), ClientVersion: shorten(wire.Text(wire.Get(info, "version"))),
		Scope: configs.Scope{Clients: slices.DeleteFunc(names, func(name string) bool { return name == "" }), Project: in},
	}
}

// viewer is the session as far as it is known, to say what it may see.
func (s *session) viewer() *call.Session {
	if c := s.client.Load(); c != nil {
		return c.Session
	}
	return s.describe(nil, s.hub.Project)
}

// viewer is r's session, or what a probe says of its sender.
func (r *request) viewer() *call.Session {
	if r.as != nil {
		return r.as
	}
	return r.session.describe(wire.Get(r.Params, "_meta", wire.MetaClient), r.session.hub.Project)
}

// servers returns those that a session may use.
func (h *Hub) servers(as *call.Session) []*upstream.Server {
	cfg := h.Config()
	return slices.DeleteFunc(slices.Clone(h.Pool.Servers()), func(s *upstream.Server) bool { return !catalog.Sees(cfg, as, s.Name) })
}

// begin narrows the config to a new client, and settles its project if it can.
func (s *session) begin(c *client) {
	s.hub.Rescope(c.Scope)
	shared := s.hub.Registry.Shared()
	switch {
	// The modern revision has no way to ask for roots outside a call.
	case c.revision == "" || wire.Get(c.capabilities, "roots") == nil, !shared && os.Getenv(project.FolderVariable) != "":
		s.settleProject(nil)
	case !shared: // over HTTP only a request is sure to have a stream, so the first one asks
		go s.settleProject(&request{session: s, out: s.standalone, revision: c.revision})
	}
}

// settleProject finds the session's project, once, and starts its part of the trail.
// Unless it is nil, asker asks the client for its roots.
func (s *session) settleProject(asker *request) {
	s.settling.Do(func() {
		if folder := s.firstRoot(asker); folder != "" {
			s.mu.Lock()
			placed := *s.client.Load()
			program := placed.Program
			placed.Session = s.describe(placed.info, project.Find(folder))
			placed.Program = program
			s.client.Store(&placed)
			s.mu.Unlock()
			s.hub.Rescope(placed.Scope)
		}
		s.hub.Record(s.client.Load().Event(event.SessionStart))
		s.hub.Changed()
	})
}

// firstRoot returns the folder of the client's first root, or "".
func (s *session) firstRoot(asker *request) string {
	if asker == nil {
		return ""
	}
	select {
	case <-s.initialized:
	case <-s.ctx.Done():
		return ""
	}
	ctx, cancel := context.WithTimeout(s.ctx, rootsWait)
	defer cancel()
	answers, err := asker.Ask(ctx, call.Request{Method: "roots/list"})
	if err != nil {
		return ""
	}
	for root := range wire.Elements(wire.Get(answers[0], "roots")) {
		return folderOf(wire.Text(wire.Get(root, "uri")))
	}
	return ""
}

func folderOf(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" {
		return ""
	}
	for _, path := range []string{u.Path, strings.TrimPrefix(u.Path, "/")} { // /C:/work on Windows
		if filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}
