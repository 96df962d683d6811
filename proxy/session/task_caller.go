package session

import (
	"context"
	"strconv"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
)

type taskQuestion struct {
	call.Request
	answer chan []byte
}

// Ask implements call.Caller.
func (t *task) Ask(ctx context.Context, requests ...call.Request) ([][]byte, error) {
	if t.origin.modern() {
		return t.askByPoll(ctx, requests)
	}
	defer t.countQuestion(-1)
	t.countQuestion(1)
	related := make([]call.Request, len(requests))
	for i, request := range requests {
		request.Params = t.relate(request.Params)
		related[i] = request
	}
	select {
	case reader := <-t.readers:
		answers, err := reader.Ask(ctx, related...)
		for i := range answers {
			answers[i] = wire.DeleteMeta(answers[i], wire.MetaRelatedTask)
		}
		return answers, err
	case <-t.ended:
		return nil, context.Canceled
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *task) countQuestion(change int) {
	t.mu.Lock()
	t.asking += change
	t.updated = time.Now()
	t.mu.Unlock()
	t.announce()
}

// askByPoll shows the questions in tasks/get until tasks/update answers them.
func (t *task) askByPoll(ctx context.Context, requests []call.Request) ([][]byte, error) {
	questions := make([]*taskQuestion, len(requests))
	t.mu.Lock()
	if t.questions == nil {
		t.questions, t.usedKeys = map[string]*taskQuestion{}, map[string]bool{}
	}
	for i, request := range requests {
		for t.usedKeys[request.Key] { // a key names one question for good
			request.Key += "-" + strconv.Itoa(len(t.usedKeys))
		}
		questions[i] = &taskQuestion{request, make(chan []byte, 1)}
		t.questions[request.Key], t.usedKeys[request.Key] = questions[i], true
	}
	t.updated = time.Now()
	t.mu.Unlock()

	answers := make([][]byte, len(questions))
	for i, q := range questions {
		defer t.takeQuestion(q.Key)
		select {
		case answers[i] = <-q.answer:
		case <-t.ended:
			return nil, context.Canceled
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return answers, nil
}

func (t *task) takeQuestion(key string) *taskQuestion {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.questions[key]
	delete(t.questions, key)
	return q
}

// Notify implements call.Caller. The modern revision has no stream left for it.
func (t *task) Notify(m wire.Message) {
	if !t.origin.modern() {
		m.Params = t.relate(m.Params)
		t.origin.Notify(m)
	}
}

// Capabilities implements call.Caller.
func (t *task) Capabilities() []byte { return t.origin.capabilities }

// AwaitTurn implements call.Caller: the call had its turn before it was a task.
func (*task) AwaitTurn(string) {}

// PassTurn implements call.Caller.
func (*task) PassTurn() {}
