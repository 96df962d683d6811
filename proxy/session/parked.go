package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"reflect"
	"sync/atomic"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
)

const (
	// parkedLifetime is how long a call waits for its client to come back.
	parkedLifetime = 10 * time.Minute
	maxParked      = 256
)

// parkedCall is a modern client's call. Such a client cannot be sent a
// request: it is answered input_required, and the call waits here until the
// client retries with the handle, which is random and works once.
type parkedCall struct {
	first   *request
	current atomic.Pointer[request] // nil while the client is away
	ctx     context.Context
	cancel  context.CancelFunc
	asks    chan *ask
	open    *ask // what the client went away to answer
	expiry  *time.Timer
	task    *task // what it becomes if its server makes one; nil if the client takes none

	done     chan struct{}
	response wire.Message
	err      error
}

// ask is one Ask of a parked call.
type ask struct {
	requests []call.Request
	answers  [][]byte
	answered chan struct{}
}

func newHandle() string { return rand.Text() }

// callResumably starts a call, or resumes the one that requestState names.
func (r *request) callResumably(ctx context.Context) (wire.Message, error) {
	p, err := r.unpark()
	if err != nil {
		return wire.Message{}, err
	}
	if p == nil {
		p = r.begin()
	} else {
		r.PassTurn()
	}
	p.current.Store(r)
	for {
		if p.open != nil {
			if missing := p.open.missing(r); missing != nil {
				return r.park(p, missing)
			}
			close(p.open.answered)
			p.open = nil
		}
		select {
		case p.open = <-p.asks:
		case <-p.taskStarted():
			return r.handOver(p), nil
		case <-p.done:
			if p.task != nil && p.task.hasStarted() {
				return r.handOver(p), nil
			}
			p.cancel()
			return p.response, p.err
		case <-ctx.Done():
			p.cancel()
			<-p.done
			return wire.Message{}, ctx.Err()
		}
	}
}

func (r *request) begin() *parkedCall {
	p := &parkedCall{first: r, asks: make(chan *ask), done: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(r.session.ctx)
	p.current.Store(r)
	ctx := p.ctx
	if r.takesTask() {
		p.task = r.newTask(p.cancel)
		ctx = call.WithTask(ctx, p.task)
	}
	go func() {
		defer close(p.done)
		defer recoverAsError(&p.err)
		p.response, p.err = r.call(ctx, p)
	}()
	return p
}

// missing returns the inputRequests that still lack an answer, or nil.
func (a *ask) missing(r *request) (requests []byte) {
	for i, request := range a.requests {
		if a.answers[i] != nil {
			continue
		}
		encoded := wire.Set(nil, "method", wire.Quote(request.Method))
		if params := r.fitQuestion(request); params != nil {
			encoded = wire.Set(encoded, "params", params)
		}
		requests = wire.Set(requests, request.Key, encoded)
	}
	return requests
}

func (r *request) park(p *parkedCall, requests []byte) (wire.Message, error) {
	s, handle := r.session, newHandle()
	p.current.Store(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.parked) >= maxParked {
		p.cancel()
		return wire.Message{}, wire.Errorf(wire.CodeInvalidRequest, "%d calls already wait for this client's input", maxParked)
	}
	if s.parked == nil {
		s.parked = map[string]*parkedCall{}
	}
	s.parked[handle] = p
	p.expiry = time.AfterFunc(parkedLifetime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.parked[handle] != nil {
			delete(s.parked, handle)
			p.cancel()
		}
	})
	result := wire.Set([]byte(`{"resultType":"input_required"}`), "inputRequests", requests)
	return wire.Message{Result: wire.Set(result, "requestState", wire.Quote(handle))}, nil
}

// unpark returns the call that r retries, with r's answers taken in, or nil
// if r is no retry.
func (r *request) unpark() (*parkedCall, error) {
	state := wire.Get(r.Params, "requestState")
	if wire.IsAbsent(state) {
		return nil, nil
	}
	s, handle := r.session, wire.Text(state)
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.parked[handle]
	if p == nil || !r.repeats(p.first) {
		return nil, wire.Errorf(wire.CodeInvalidParams, "requestState is unknown, has expired, or belongs to another request; make the call again without it")
	}
	delete(s.parked, handle)
	p.expiry.Stop()
	for i, request := range p.open.requests {
		if answer := wire.Get(r.Params, "inputResponses", request.Key); wire.IsObject(answer) {
			p.open.answers[i] = answer
		}
	}
	return p, nil
}

// repeats reports whether r asks for the same as first, in any spelling.
func (r *request) repeats(first *request) bool {
	for _, key := range []string{"name", "uri", "arguments"} {
		var values [2]any
		for i, params := range [][]byte{r.Params, first.Params} {
			if value := wire.Get(params, key); string(value) != "{}" {
				_ = json.Unmarshal(value, &values[i]) // what is absent stays nil
			}
		}
		if !reflect.DeepEqual(values[0], values[1]) {
			return false
		}
	}
	return r.Method == first.Method
}

// Capabilities implements call.Caller.
func (p *parkedCall) Capabilities() []byte { return p.first.capabilities }

// Notify implements call.Caller. While the client is away, it hears nothing.
func (p *parkedCall) Notify(m wire.Message) {
	r := p.current.Load()
	if r == nil {
		return
	}
	if r != p.first && m.Method == "notifications/progress" {
		token := wire.Get(r.Params, "_meta", "progressToken")
		if token == nil {
			return
		}
		m.Params = wire.Set(m.Params, "progressToken", token)
	}
	r.Notify(m)
}

// Ask implements call.Caller. Once the client has been sent away, only its
// return or the end of the call ends the wait.
func (p *parkedCall) Ask(ctx context.Context, requests ...call.Request) ([][]byte, error) {
	a := &ask{requests: requests, answers: make([][]byte, len(requests)), answered: make(chan struct{})}
	select {
	case p.asks <- a:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.ctx.Done():
		return nil, errSessionEnded
	}
	for _, request := range requests {
		if request.Away != nil {
			request.Away()
		}
	}
	select {
	case <-a.answered:
		return a.answers, nil
	case <-p.ctx.Done():
		return nil, errSessionEnded
	}
}
