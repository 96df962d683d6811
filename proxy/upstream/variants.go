package upstream

import (
	"bytes"
	"context"
	"log/slog"
)

// explainDifference runs when a server first lists its tools to a new kind of
// client. If they are not those that it listed to another kind, either it goes by
// the client's capabilities or it has changed. Only asking again as that other
// kind tells which.
func (s *Server) explainDifference(ctx context.Context, hello *Hello, tools []byte) {
	other := s.Catalog()
	if other == nil || other.ListedTo.Revision == "" || other.ListedTo.kind() == hello.kind() || bytes.Equal(other.Items(Tools), tools) {
		return
	}
	reference, err := s.listAs(ctx, &other.ListedTo, other.Only)
	if err != nil {
		slog.Warn("server "+s.Name+": cannot tell whether its tools differ only by client", "error", err)
		return
	}
	s.pool.deps.Variants(s.Name, reference, tools)
}

// listAs returns the tools that another client would get, from a connection of its own.
func (s *Server) listAs(ctx context.Context, hello *Hello, only era) ([]byte, error) {
	c := newConn(s, hello)
	dialed, err := s.dial(ctx, c)
	if err != nil {
		return nil, err
	}
	c.attach(dialed)
	defer s.pool.running.Go(func() { c.close(errIdle) })
	if _, err := c.open(ctx, hello.firstEra(only)); err != nil {
		return nil, err
	}
	list, err := c.fetch(ctx, Tools)
	return list.Items, err
}
