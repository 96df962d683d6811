package session

import (
	"context"
	"errors"
	"strconv"

	"spine/proxy/call"
	"spine/proxy/wire"
)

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
		return nil, wire.Errorf(wire.CodeInvalidRequest, "this client cannot be asked during %s", r.Method)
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
