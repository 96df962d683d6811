package httpserver

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

const (
	maxBacklog     = 8 << 20          // bytes that may wait for one stream's client
	writeTimeout   = 30 * time.Second // for a client to take any message,
	slowestRate    = 64 << 10         // plus its size at this many bytes a second
	keepAliveEvery = 15 * time.Second
)

const eventStart = "event: message\ndata: "

var errGone = errors.New("the client is no longer reading")

// reply is the Sink of one HTTP request. While it holds only responses it
// writes nothing, and finish sends them as plain JSON from the handler's own
// goroutine. Any other message, or a long silence, makes it an event stream.
type reply struct {
	w       http.ResponseWriter
	session *session
	ctx     context.Context // ends when the client or the session goes
	cancel  context.CancelFunc
	detach  func() bool
	streams bool // the client accepts an event stream
	modern  bool
	batch   bool

	mu             sync.Mutex
	keepAliveTimer *time.Timer
	queue          []wire.Message // the zero message is a keep-alive
	backlog        int
	answered       [][]byte
	streaming      bool
	writing        bool
	finished       bool
	writer         sync.WaitGroup

	began bool // the stream's headers are out; only the writer uses it
}

func newReply(w http.ResponseWriter, r *http.Request, s *session) *reply {
	accept := strings.Join(r.Header.Values("Accept"), ",")
	out := &reply{w: w, session: s}
	out.streams = accept == "" || strings.Contains(accept, transport.TypeEvents) || strings.Contains(accept, "*/*")
	out.ctx, out.cancel = context.WithCancel(r.Context())
	out.detach = context.AfterFunc(s.ctx, out.cancel)
	if out.streams {
		out.mu.Lock()
		defer out.mu.Unlock()
		out.keepAliveTimer = time.AfterFunc(keepAliveEvery, out.keepAlive)
	}
	return out
}

func (o *reply) Send(m wire.Message) error {
	if !o.streams && !m.IsResponse() {
		return o.session.Send(m)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.finished || o.ctx.Err() != nil:
		return errGone
	case m.IsResponse():
		o.answered = append(o.answered, m.ID)
	case o.backlog > maxBacklog:
		o.cancel()
		o.queue = nil
		_ = http.NewResponseController(o.w).SetWriteDeadline(time.Now()) // frees the writer
		return errGone
	default:
		o.streaming = true
	}
	o.enqueue(m)
	return nil
}

func (o *reply) keepAlive() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.finished {
		return
	}
	o.streaming = true
	o.enqueue(wire.Message{})
	if o.keepAliveTimer != nil {
		o.keepAliveTimer.Reset(keepAliveEvery)
	}
}

func (o *reply) enqueue(m wire.Message) {
	o.queue = append(o.queue, m)
	o.backlog += size(m)
	if o.streaming && !o.writing {
		o.writing = true
		o.writer.Go(o.drain)
	}
}

// size is roughly what m takes in memory or on the wire.
func size(m wire.Message) int { return len(m.Params) + len(m.Result) + len(m.Error) + 128 }

func (o *reply) drain() {
	for {
		o.mu.Lock()
		messages, backlog := o.queue, o.backlog
		o.queue, o.backlog, o.writing = nil, 0, len(messages) > 0
		if o.writing {
			setWriteDeadline(o.w, backlog)
		} else if !o.finished { // a deadline ends an HTTP/2 stream even while it is idle
			_ = http.NewResponseController(o.w).SetWriteDeadline(time.Time{})
		}
		o.mu.Unlock()
		if len(messages) == 0 {
			return
		}
		if o.writeEvents(messages) != nil {
			o.cancel()
		}
	}
}

// writeEvents leaves the errors of Write to Flush, which repeats them.
func (o *reply) writeEvents(messages []wire.Message) error {
	if !o.began {
		o.began = true
		o.w.Header().Set("Content-Type", transport.TypeEvents)
		o.w.Header().Set("Cache-Control", "no-cache, no-transform")
		o.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	}
	for _, m := range messages {
		if m.Method == "" && !m.IsResponse() {
			_, _ = o.w.Write([]byte(": alive\n\n"))
			continue
		}
		head, body := m.Split([]byte(eventStart))
		if hasLineBreak(m.Extra) || hasLineBreak(body) { // it would end the event, and begin one of the sender's making
			head, body = append(head, body...), nil
			wire.Unfold(head[len(eventStart):])
		}
		_, _ = o.w.Write(head)
		_, _ = o.w.Write(body)
		_, _ = o.w.Write([]byte("}\n\n"))
	}
	return http.NewResponseController(o.w).Flush()
}

func hasLineBreak(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

// finish completes the HTTP response to the requests with these ids. Those
// that the session's end has cut off get an error, so that nobody waits.
func (o *reply) finish(ids ...[]byte) {
	defer o.cancel()
	o.detach()
	o.mu.Lock()
	o.finished = true
	if o.keepAliveTimer != nil {
		o.keepAliveTimer.Stop()
	}
	for _, id := range ids {
		if o.session.ctx.Err() != nil && !slices.ContainsFunc(o.answered, func(other []byte) bool { return bytes.Equal(id, other) }) {
			o.enqueue(wire.Errorf(wire.CodeInternal, "the session ended before the answer came").Reply(id))
		}
	}
	streaming, responses := o.streaming, o.queue
	o.mu.Unlock()
	switch {
	case streaming:
		o.writer.Wait()
	case len(ids) == 0:
		o.w.WriteHeader(http.StatusAccepted)
	case len(responses) == 0: // cancelled
		_ = o.writeEvents(nil)
	case o.batch:
		writeBatch(o.w, responses)
	case o.modern:
		writeJSON(o.w, modernStatus(responses[0]), responses[0])
	default:
		writeJSON(o.w, http.StatusOK, responses[0])
	}
}

func writeJSON(w http.ResponseWriter, status int, m wire.Message) {
	head, body := m.Split(make([]byte, 0, 64))
	writeParts(w, status, head, body, []byte("}"))
}

func writeParts(w http.ResponseWriter, status int, parts ...[]byte) {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	setWriteDeadline(w, length)
	w.Header().Set("Content-Type", transport.TypeJSON)
	w.Header().Set("Content-Length", strconv.Itoa(length))
	w.WriteHeader(status)
	for _, part := range parts {
		_, _ = w.Write(part) // a client that has gone cannot be told
	}
}

func setWriteDeadline(w http.ResponseWriter, length int) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout + time.Duration(length/slowestRate)*time.Second))
}
