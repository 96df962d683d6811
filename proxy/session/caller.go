package session

import (
	"context"
	"errors"
	"strconv"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// Capabilities implements call.Caller.
func (r *request) Capabilities() []byte { return r.capabilities }

// Notify implements call.Caller.
func (r *request) Notify(m wire.Message) {
	scrub := func(key string) {
		if value := wire.Get(m.Params, key); value != nil {
			m.Params = wire.Set(m.Params, key, r.session.hub.Scrub(value))
		}
	}
	switch {
	case m.Method == "notifications/progress":
		scrub("message")
	case m.Method == "notifications/message" && r.wantsLog(wire.Text(wire.Get(m.Params, "level"))):
		scrub("data")
	case m.Method == "notifications/message", r.modern():
		return
	}
	if r.ID != nil || r.session.isReady() {
		_ = r.send(m)
	}
}

// send prefers the stream of the request, which may have ended.
func (r *request) send(m wire.Message) error {
	err := r.out.Send(m)
	if err != nil && !r.modern() && r.out != r.session.standalone {
		return r.session.standalone.Send(m)
	}
	return err
}

func (r *request) wantsLog(level string) bool {
	least := int(r.session.logRank.Load())
	if r.modern() {
		least = wire.LogRank(wire.Text(wire.Get(r.Params, "_meta", wire.MetaLogLevel)))
		if least < 0 {
			return false
		}
	}
	return max(wire.LogRank(level), 0) >= least
}

// question is a request of spine's that a client has yet to answer.
type question struct {
	answer   chan wire.Message
	token    []byte // the server's progress token
	progress func(params []byte)
}

var errSessionEnded = errors.New("the client has gone")

// Ask implements call.Caller for the revisions in which servers send requests.
func (r *request) Ask(ctx context.Context, requests ...call.Request) ([][]byte, error) {
	if r.modern() {
		return nil, errors.New("it cannot be asked during " + r.Method)
	}
	if r.ID == nil { // asked outside any call, perhaps before the handshake is over
		select {
		case <-r.session.initialized:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	answers := make([][]byte, len(requests))
	for i, request := range requests {
		answer, err := r.askOne(ctx, request)
		if err != nil {
			return nil, err
		}
		if answer.Error != nil {
			return nil, wire.ErrorOf(answer.Error)
		}
		answers[i] = answer.Result
	}
	return answers, nil
}

func (r *request) askOne(ctx context.Context, request call.Request) (wire.Message, error) {
	s := r.session
	q := &question{answer: make(chan wire.Message, 1), token: wire.Get(request.Params, "_meta", "progressToken"), progress: request.Progress}
	s.mu.Lock()
	s.lastQuestion++
	id := strconv.AppendInt(nil, s.lastQuestion, 10)
	s.questions[string(id)] = q
	s.mu.Unlock()
	defer s.takeQuestion(id)

	params := r.fitQuestion(request)
	if q.token != nil {
		params = wire.SetMeta(params, "progressToken", id)
	}
	if err := r.send(wire.Message{ID: id, Method: request.Method, Params: params}); err != nil {
		return wire.Message{}, err
	}
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-s.ctx.Done():
		return wire.Message{}, errSessionEnded
	case <-ctx.Done():
		_ = r.send(wire.Message{Method: "notifications/cancelled", Params: wire.Set(nil, "requestId", id)})
		return wire.Message{}, ctx.Err()
	}
}

func (s *session) takeQuestion(id []byte) *question {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.questions[string(id)]
	delete(s.questions, string(id))
	return q
}

func (s *session) answered(m wire.Message) {
	if q := s.takeQuestion(m.ID); q != nil {
		q.answer <- m
	}
}

func (s *session) progressed(params []byte) {
	s.mu.Lock()
	q := s.questions[string(wire.Get(params, "progressToken"))]
	s.mu.Unlock()
	if q != nil && q.token != nil && q.progress != nil {
		q.progress(wire.Set(params, "progressToken", q.token))
	}
}
