package upstream

import (
	"bytes"
	"log/slog"
	"time"
	"unicode/utf8"

	"spine/proxy/wire"
)

// Receive implements transport.Receiver.
func (c *conn) Receive(line, cause []byte) {
	if !c.heard.Load() {
		c.heard.Store(true)
	}
	if !utf8.Valid(line) { // a strict client would end the session of every server over it
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	for part := range wire.Batch(line) {
		c.receive(part, cause)
	}
}

func (c *conn) receive(line, cause []byte) {
	switch m, err := wire.Parse(line); {
	case err != nil:
		c.unreadable(line, m, err)
	case m.IsResponse():
		if m.ID == nil { // an error about a request whose id the server could not read
			m.ID = cause
		}
		c.answered(m)
	case m.IsRequest():
		c.asked(m, cause)
	default:
		c.notified(m, cause)
	}
}

func (c *conn) answered(m wire.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := wire.Number(m.ID)
	if p := c.pending[id]; p == nil {
		c.recent.Answered(id) // a late reply, which is dropped
	} else {
		p.response = m
		c.finish(p, nil)
	}
}

// unreadable fails the request that a broken line answers. Any other line,
// such as a banner, is logged and skipped.
func (c *conn) unreadable(line []byte, m wire.Message, err *wire.Error) {
	if wire.MeansToRespond(line) && c.withPending(m.ID, func(p *pending) {
		c.finish(p, wire.Errorf(err.Code, "its answer is not valid JSON-RPC: %v", err))
	}) {
		return
	}
	text := string(line[:min(len(line), 4096)])
	if c.server.health.worthLogging() {
		slog.Warn("server "+c.server.Name+": skipped a line on stdout that is not JSON-RPC", "line", text)
	}
	c.server.heard("stdout: " + text)
}

// Dropped implements transport.Receiver.
func (c *conn) Dropped(err *wire.OversizeError) {
	if !err.Response && err.ID != nil { // a request, whose id is none of spine's
		c.post(wire.Errorf(wire.CodeInvalidRequest, "%v", err).Reply(err.ID))
	} else if !c.withPending(err.ID, func(p *pending) { c.finish(p, err) }) {
		slog.Warn("server "+c.server.Name+": dropped a message", "error", err)
	}
}

// withPending runs f, under the lock, on the request with this raw id. Late
// and unknown ids find none.
func (c *conn) withPending(id []byte, f func(*pending)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pending[wire.Number(id)]
	if p != nil {
		f(p)
	}
	return p != nil
}

func (c *conn) notified(m wire.Message, cause []byte) {
	m.Params = wire.DeleteMeta(m.Params, wire.MetaSubscription)
	c.watchForResidence(m)
	if c.notifiedOfTask(m) {
		return
	}
	clients := c.server.pool.deps.Clients
	switch m.Method {
	case "notifications/progress":
		c.progressed(m)
	case "notifications/cancelled":
		c.withdrawn(wire.Get(m.Params, "requestId"))
	case "notifications/subscriptions/acknowledged":
		c.server.interests.acknowledge()
	case Tools.Changed():
		c.announce(Tools)
	case Prompts.Changed():
		c.announce(Prompts)
	case Resources.Changed():
		c.announce(Resources)
	case "notifications/resources/updated":
		clients.Notify(c.server.Name, m)
	default:
		if p := c.addressee(cause); p != nil {
			p.caller.Notify(m)
		} else {
			clients.Notify(c.server.Name, m)
		}
	}
}

func (c *conn) progressed(m wire.Message) {
	var about *pending
	c.withPending(wire.Get(m.Params, "progressToken"), func(p *pending) {
		c.extend(p, time.Now())
		about, p.progressed = p, true
	})
	if about != nil && about.token != nil && about.caller != nil {
		m.Params = wire.Set(m.Params, "progressToken", about.token)
		about.caller.Notify(m)
	}
}
