package upstream

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/origin"
	"spine/proxy/wire"
)

type sharedClients struct{ Clients }

func (sharedClients) Shared() bool      { return true }
func (sharedClients) Sole() call.Caller { return nil }

// sharedConn is a conn to a server on stdio that several sessions use.
type sharedConn struct{ *conn }

var askParams = []byte(`{"name":"ask"}`)

func newSharedConn(t *testing.T) sharedConn {
	settings := configs.DefaultServer()
	settings.Command = "server"
	s := newServer(NewPool(Deps{Clients: sharedClients{}}), settings, "", nil)
	s.configure(settings)
	c := newConn(s, nil)
	t.Cleanup(func() { c.sweeper.Stop() })
	return sharedConn{c}
}

// tick waits until the clock has moved, so that events have an order.
func tick() {
	for now := time.Now(); !time.Now().After(now); {
	}
}

func (c sharedConn) begin(s *call.Session) *pending {
	defer tick()
	p := &pending{session: s, caller: struct{ call.Caller }{}, params: askParams}
	_, _ = c.register(p)
	return p
}

func (c sharedConn) answer(p *pending) {
	defer tick()
	c.answered(wire.Message{ID: wire.Marshal(p.id), Result: []byte("{}")})
}

func TestALogLineGoesOnlyWhereItMustBelong(t *testing.T) {
	c, a, b := newSharedConn(t), &call.Session{}, &call.Session{}
	c.answer(c.begin(a))
	long := c.begin(b)
	if c.addressee(nil) != long {
		t.Error("the only open call does not get it")
	}
	short := c.begin(a)
	if c.addressee(nil) != nil {
		t.Error("it was placed while two sessions wait")
	}
	if c.addressee(wire.Marshal(short.id)) != short {
		t.Error("the call that the transport names does not get it")
	}
	c.answer(short)
	if c.addressee(nil) != nil {
		t.Error("the last word of one session's call went to another")
	}
}

func TestACallWaitsForItsTurnNoLongerThanItsTimeout(t *testing.T) {
	serializer := &newSharedConn(t).server.serializer
	if err := serializer.take(t.Context(), nil, time.Hour); err != nil {
		t.Fatal(err)
	}
	if err := serializer.take(t.Context(), nil, time.Millisecond); err == nil || !strings.Contains(err.Error(), "did not run") {
		t.Errorf("behind a call that holds the turn: %v", err)
	}
}

// answering is a caller that gives every question the same answer, or error.
type answering struct {
	call.Caller
	answer string
	err    error
}

func (answering) AwaitTurn(string)     {}
func (answering) PassTurn()            {}
func (answering) Capabilities() []byte { return []byte(`{"elicitation":{}}`) }

func (a answering) Ask(context.Context, ...call.Request) ([][]byte, error) {
	return [][]byte{[]byte(a.answer)}, a.err
}

func TestAQuestionPassesOverACallThatHasJustEnded(t *testing.T) {
	c, session := newSharedConn(t), &call.Session{}
	c.begin(session).caller = answering{answer: "yes"}
	c.begin(session).caller = answering{err: errors.New("the call is over")}
	if answer, err := c.relay(t.Context(), wire.Message{Method: "elicitation/create"}, c.candidates(nil), true); string(answer) != "yes" {
		t.Errorf("got %s, %v", answer, err)
	}
}

func TestAQuestionGoesOnlyWhereItMustBelong(t *testing.T) {
	c, a, b := newSharedConn(t), &call.Session{}, &call.Session{}
	asking, other := c.begin(a), c.begin(b)
	candidates := c.candidates(nil)
	c.answer(other)
	if left, err := c.narrow(t.Context(), candidates); err != nil || len(left) != 1 || left[0] != asking || !c.server.serializer.needed(askParams) {
		t.Errorf("once the other call has ended: %v, %v", left, err)
	}

	givenUp := c.begin(b)
	c.fail(givenUp, context.Canceled)
	if _, err := c.relay(t.Context(), wire.Message{Method: "elicitation/create"}, c.candidates(nil), true); !errors.Is(err, origin.ErrAmbiguous) {
		t.Errorf("after another session gave up a call: %v", err)
	}
	c.answer(givenUp)
	if c.abandonedByAnother(a) {
		t.Error("a late reply does not end the doubt")
	}
}
