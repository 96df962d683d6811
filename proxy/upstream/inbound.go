package upstream

import (
	"bytes"
	"log/slog"
	"strconv"
	"time"
	"unicode/utf8"

	"spine/proxy/wire"
)

// Receive implements transport.Receiver.
func (l *link) Receive(line, cause []byte) {
	if !l.heard.Load() {
		l.heard.Store(true)
	}
	if !utf8.Valid(line) { // a strict client would end the session of every server over it
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	if wire.IsArray(line) && wire.Check(line) == nil {
		for part := range wire.Elements(line) {
			l.receive(part, cause)
		}
		return
	}
	l.receive(line, cause)
}

func (l *link) receive(line, cause []byte) {
	switch m, err := wire.Parse(line); {
	case err != nil:
		l.unreadable(line, m, err)
	case m.IsResponse():
		if m.ID == nil { // an error about a request whose id the server could not read
			m.ID = cause
		}
		l.answered(m)
	case m.IsRequest():
		l.asked(m, cause)
	default:
		l.notified(m, cause)
	}
}

func (l *link) answered(m wire.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := numberOf(m.ID)
	if p := l.pending[id]; p == nil {
		delete(l.departed.abandoned, id) // a late reply, which is dropped
	} else {
		p.response = m
		l.finish(p, nil)
	}
}

// numberOf reads one of spine's ids, also as a server may have rewritten it.
func numberOf(id []byte) int64 {
	if wire.IsString(id) {
		id = id[1 : len(id)-1]
	}
	if number, err := strconv.ParseInt(string(id), 10, 64); err == nil {
		return number
	}
	number, _ := strconv.ParseFloat(string(id), 64)
	return int64(number)
}

// unreadable fails the request that a broken line answers. Any other line,
// such as a banner, is logged and skipped.
func (l *link) unreadable(line []byte, m wire.Message, err *wire.Error) {
	answers := wire.LooksLikeResponse(line) || wire.Get(line, "jsonrpc") != nil && wire.Get(line, "method") == nil
	if answers && l.withPending(m.ID, func(p *pending) {
		l.finish(p, wire.Errorf(err.Code, "its answer is not valid JSON-RPC: %v", err))
	}) {
		return
	}
	text := string(line[:min(len(line), 4096)])
	if l.server.health.worthLogging() {
		slog.Warn("server "+l.server.Name+": skipped a line on stdout that is not JSON-RPC", "line", text)
	}
	l.server.heard("stdout: " + text)
}

// Dropped implements transport.Receiver.
func (l *link) Dropped(err *wire.OversizeError) {
	if !err.Response && err.ID != nil { // a request, whose id is none of spine's
		l.post(wire.Errorf(wire.CodeInvalidRequest, "%v", err).Reply(err.ID))
	} else if !l.withPending(err.ID, func(p *pending) { l.finish(p, err) }) {
		slog.Warn("server "+l.server.Name+": dropped a message", "error", err)
	}
}

// withPending runs f, under the lock, on the request with this raw id. Late
// and unknown ids find none.
func (l *link) withPending(id []byte, f func(*pending)) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.pending[numberOf(id)]
	if p != nil {
		f(p)
	}
	return p != nil
}

func (l *link) notified(m wire.Message, cause []byte) {
	m.Params = wire.DeleteMeta(m.Params, wire.MetaSubscription)
	clients := l.server.pool.deps.Clients
	switch m.Method {
	case "notifications/progress":
		l.progressed(m)
	case "notifications/cancelled":
		l.withdrawn(wire.Get(m.Params, "requestId"))
	case "notifications/subscriptions/acknowledged":
		l.server.interests.acknowledge()
	case Tools.Changed():
		l.announce(Tools)
	case Prompts.Changed():
		l.announce(Prompts)
	case Resources.Changed():
		l.announce(Resources)
	case "notifications/resources/updated":
		clients.Notify(l.server.Name, m)
	default:
		if p := l.addressee(cause); p != nil {
			p.caller.Notify(m)
		} else {
			clients.Notify(l.server.Name, m)
		}
	}
}

func (l *link) progressed(m wire.Message) {
	var about *pending
	l.withPending(wire.Get(m.Params, "progressToken"), func(p *pending) {
		l.extend(p, time.Now())
		about, p.progressed = p, true
	})
	if about != nil && about.token != nil && about.caller != nil {
		m.Params = wire.Set(m.Params, "progressToken", about.token)
		about.caller.Notify(m)
	}
}
