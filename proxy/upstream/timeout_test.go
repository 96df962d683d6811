package upstream

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/transport"
	"spine/proxy/wire"
	"spine/store/event"
)

// slowServer takes ten minutes over a request, and reports progress each minute if asked to.
type slowServer struct{ conn *conn }

func (slowServer) Close() error { return nil }

func (s slowServer) Send(_ context.Context, m transport.Outgoing) error {
	if m.ID == nil {
		return nil
	}
	for minute := range 10 {
		if token := wire.Get(m.Params, "_meta", "progressToken"); token != nil {
			time.AfterFunc(time.Duration(minute)*time.Minute, func() { s.conn.progressed(wire.Message{Params: wire.Set(nil, "progressToken", token)}) })
		}
	}
	time.AfterFunc(10*time.Minute, func() { s.conn.answered(wire.Message{ID: m.ID, Result: []byte("{}")}) })
	return nil
}

type quietCaller struct {
	call.Caller
	t *testing.T
}

func (quietCaller) AwaitTurn(string)        {}
func (quietCaller) PassTurn()               {}
func (c quietCaller) Notify(m wire.Message) { c.t.Errorf("the client did not ask for %s", m.Params) }

type soleClient struct{ Clients }

func (soleClient) Shared() bool { return false }

func TestWhoGivesUpOnASlowRequest(t *testing.T) {
	for name, c := range map[string]struct {
		timeout, clientWaits time.Duration
		own                  bool
		took                 time.Duration
		failures             int64
	}{
		"nobody, without timeout_seconds":       {took: 10 * time.Minute},
		"nobody, while there is progress":       {timeout: 90 * time.Second, took: 10 * time.Minute},
		"spine, between two signs of progress":  {timeout: 45 * time.Second, took: 45 * time.Second, failures: 1},
		"spine, on a request of its own":        {own: true, took: ownTimeout, failures: 1},
		"the client, which counts as a timeout": {clientWaits: time.Minute, took: time.Minute, failures: 1},
		"the person, which does not":            {clientWaits: time.Second, took: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			pool := NewPool(Deps{Clients: soleClient{}, Record: func(event.Event) {}, Changed: func() {}})
			pool.config.Store(configs.Default())
			settings := configs.DefaultServer()
			settings.Command, settings.Timeout = "slow", configs.Seconds(c.timeout.Seconds())
			s := newServer(pool, settings, "key", nil)
			s.configure(settings)
			conn := newConn(s, new(PlainHello()))
			conn.attach(slowServer{conn})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if c.clientWaits > 0 {
				time.AfterFunc(c.clientWaits, cancel)
			}
			request := Request{Method: "tools/call", Params: []byte("{}")}
			if !c.own {
				request.Caller = quietCaller{t: t}
			}
			began := time.Now()
			_, err := conn.request(ctx, request)
			if took := time.Since(began); took != c.took || s.failures.Load() != c.failures {
				t.Errorf("%s: %v after %v, with %d failures", name, err, took, s.failures.Load())
			}
		})
	}
}
