// Package peer is one end of a JSON-RPC conversation over pipes, for the demo's
// servers and client and for tests. It shares no code with the proxy that it
// talks to. A Peer is safe for concurrent use.
package peer

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
)

// Object is shorthand for params and results.
type Object = map[string]any

// Message is one JSON-RPC message.
type Message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
	Line    []byte          `json:"-"` // as it was received
}

// Error is a raw JSON-RPC error that a Handler returns.
type Error json.RawMessage

func (e Error) Error() string { return string(e) }

// ErrUnknownMethod answers a method that a Handler does not have.
var ErrUnknownMethod = Error(`{"code":-32601,"message":"Method not found"}`)

// Handler answers a request, on a goroutine of its own; ctx ends when the
// request is cancelled. It also gets each other message that no Request waits
// for, in order, and its answer to those is ignored.
type Handler func(ctx context.Context, m Message) (result any, err error)

// Peer is one end of a conversation.
type Peer struct {
	out     io.Writer
	writing sync.Mutex
	lastID  atomic.Int64
	waiting sync.Map // id → chan Message
	serving sync.Map // id → context.CancelFunc
	closed  chan struct{}
}

// New returns a Peer that writes to out. It hears nothing until Serve runs.
func New(out io.Writer) *Peer { return &Peer{out: out, closed: make(chan struct{})} }

// Serve reads messages until in ends.
func (p *Peer) Serve(in io.Reader, handle Handler) {
	defer close(p.closed)
	for lines := bufio.NewReaderSize(in, 1<<16); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		m := Message{Line: line}
		_ = json.Unmarshal(line, &m) // the handler sees a bad line as it is
		p.dispatch(m, handle)
	}
}

func (p *Peer) dispatch(m Message, handle Handler) {
	if m.Method != "" && m.ID != nil {
		ctx, cancel := context.WithCancel(context.Background())
		p.serving.Store(string(m.ID), cancel)
		go p.answer(ctx, m, handle)
		return
	}
	if reply, ok := p.waiting.LoadAndDelete(string(m.ID)); ok {
		reply.(chan Message) <- m
		return
	}
	var cancelled struct{ RequestID json.RawMessage }
	if m.Method == "notifications/cancelled" && json.Unmarshal(m.Params, &cancelled) == nil {
		p.endServing(cancelled.RequestID)
	}
	_, _ = handle(context.Background(), m)
}

func (p *Peer) endServing(id json.RawMessage) {
	if cancel, ok := p.serving.LoadAndDelete(string(id)); ok {
		cancel.(context.CancelFunc)()
	}
}

func (p *Peer) answer(ctx context.Context, m Message, handle Handler) {
	defer p.endServing(m.ID)
	result, err := handle(ctx, m)
	var raw Error
	switch {
	case ctx.Err() != nil:
	case errors.As(err, &raw):
		p.send(Object{"id": m.ID, "error": json.RawMessage(raw)})
	case err != nil:
		p.send(Object{"id": m.ID, "error": Object{"code": -32603, "message": err.Error()}})
	default:
		p.send(Object{"id": m.ID, "result": result})
	}
}

// Request sends a request and returns its response. Ending ctx cancels it.
func (p *Peer) Request(ctx context.Context, method string, params any) (Message, error) {
	id := p.lastID.Add(1)
	reply := make(chan Message, 1)
	p.waiting.Store(strconv.FormatInt(id, 10), reply)
	defer p.waiting.Delete(strconv.FormatInt(id, 10))
	p.send(Object{"id": id, "method": method, "params": params})
	select {
	case m := <-reply:
		return m, nil
	case <-ctx.Done():
		p.Notify("notifications/cancelled", Object{"requestId": id})
		return Message{}, ctx.Err()
	case <-p.closed:
		if len(reply) > 0 {
			return <-reply, nil
		}
		return Message{}, io.EOF
	}
}

// Notify sends a notification.
func (p *Peer) Notify(method string, params any) { p.send(Object{"method": method, "params": params}) }

// WriteLine sends text as it is.
func (p *Peer) WriteLine(text string) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, _ = io.WriteString(p.out, text+"\n") // a broken pipe ends Serve too
}

func (p *Peer) send(m Object) {
	m["jsonrpc"] = "2.0"
	if m["params"] == nil {
		delete(m, "params")
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(m) // a broken pipe ends Serve too
}

// Text is a tool result with one text block.
func Text(text string) Object {
	return Object{"content": []Object{{"type": "text", "text": text}}}
}
