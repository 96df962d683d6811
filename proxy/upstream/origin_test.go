package upstream

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

type sharedClients struct{ Clients }

func (sharedClients) Shared() bool      { return true }
func (sharedClients) Sole() call.Caller { return nil }

// sharedLink is a link to a server on stdio that several sessions use.
type sharedLink struct{ *link }

var askParams = []byte(`{"name":"ask"}`)

func newSharedLink(t *testing.T) sharedLink {
	settings := configs.DefaultServer()
	settings.Command = "server"
	s := newServer(NewPool(Deps{Clients: sharedClients{}}), settings, "", nil)
	s.configure(settings)
	l := newLink(s, nil)
	t.Cleanup(func() { l.sweeper.Stop() })
	return sharedLink{l}
}

// tick waits until the clock has moved, so that events have an order.
func tick() {
	for now := time.Now(); !time.Now().After(now); {
	}
}

func (l sharedLink) begin(s *call.Session) *pending {
	defer tick()
	p := &pending{session: s, caller: struct{ call.Caller }{}, params: askParams}
	_, _ = l.register(p)
	return p
}

func (l sharedLink) answer(p *pending) {
	defer tick()
	l.answered(wire.Message{ID: wire.Marshal(p.id), Result: []byte("{}")})
}

func TestALogLineGoesOnlyWhereItMustBelong(t *testing.T) {
	l, a, b := newSharedLink(t), &call.Session{}, &call.Session{}
	l.answer(l.begin(a))
	long := l.begin(b)
	if l.addressee(nil) != long {
		t.Error("the only open call does not get it")
	}
	short := l.begin(a)
	if l.addressee(nil) != nil {
		t.Error("it was placed while two sessions wait")
	}
	if l.addressee(wire.Marshal(short.id)) != short {
		t.Error("the call that the transport names does not get it")
	}
	if l.answer(short); l.addressee(nil) != nil {
		t.Error("the last word of one session's call went to another")
	}
}

func TestACallWaitsForItsTurnNoLongerThanItsTimeout(t *testing.T) {
	turns := &newSharedLink(t).server.turns
	if err := turns.take(t.Context(), nil, time.Hour); err != nil {
		t.Fatal(err)
	}
	if err := turns.take(t.Context(), nil, time.Millisecond); err == nil || !strings.Contains(err.Error(), "did not run") {
		t.Errorf("behind a call that holds the turn: %v", err)
	}
}

// answering is a caller that gives every question the same answer, or error.
type answering struct {
	call.Caller
	answer string
	err    error
}

func (answering) Capabilities() []byte { return []byte(`{"elicitation":{}}`) }

func (a answering) Ask(context.Context, ...call.Request) ([][]byte, error) {
	return [][]byte{[]byte(a.answer)}, a.err
}

func TestAQuestionPassesOverACallThatHasJustEnded(t *testing.T) {
	l, session := newSharedLink(t), &call.Session{}
	l.begin(session).caller = answering{answer: "yes"}
	l.begin(session).caller = answering{err: errors.New("the call is over")}
	if answer, err := l.relay(t.Context(), wire.Message{Method: "elicitation/create"}, l.suspects(nil), true); string(answer) != "yes" {
		t.Errorf("got %s, %v", answer, err)
	}
}

func TestAQuestionGoesOnlyWhereItMustBelong(t *testing.T) {
	l, a, b := newSharedLink(t), &call.Session{}, &call.Session{}
	asking, other := l.begin(a), l.begin(b)
	suspects := l.suspects(nil)
	l.answer(other)
	if left, err := l.narrow(t.Context(), suspects); err != nil || len(left) != 1 || left[0] != asking || !l.server.turns.needed(askParams) {
		t.Errorf("once the other call has ended: %v, %v", left, err)
	}

	givenUp := l.begin(b)
	l.fail(givenUp, context.Canceled)
	if _, err := l.relay(t.Context(), wire.Message{Method: "elicitation/create"}, l.suspects(nil), true); !errors.Is(err, errAmbiguous) {
		t.Errorf("after another session gave up a call: %v", err)
	}
	if l.answer(givenUp); l.abandonedByAnother(a) {
		t.Error("a late reply does not end the doubt")
	}
}
