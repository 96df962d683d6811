package ratelimit

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/store/event"
)

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const text = `security = {global_rate_limit = 7, per_tool_rate_limit = 2, tools = [{pattern = "send_*", rate_limit = 3}]}`
		s, session := New(), calltest.Session(t.Context())
		s.Configure(calltest.Config(t, t.TempDir(), text))
		expect := func(name, refusal string) {
			t.Helper()
			r := s.Handle(t.Context(), calltest.Call(session, calltest.Tool(name, ""), `{}`), calltest.Succeed)
			if r.OK() != (refusal == "") || !strings.Contains(calltest.Text(r), refusal) {
				t.Fatalf("%s: got %q, want %q", name, calltest.Text(r), refusal)
			}
		}
		expect("a", "")
		time.Sleep(20 * time.Second)
		expect("a", "")
		expect("a", "per_tool_rate_limit for a) is reached. Retry in 40 seconds")
		for range 3 {
			expect("send_mail", "")
		}
		expect("send_fax", `"send_*"`)
		expect("b", "")
		expect("b", "") // the refused calls did not count
		s.Configure(calltest.Config(t, t.TempDir(), text))
		expect("c", "global_rate_limit")
		time.Sleep(40 * time.Second)
		expect("a", "")
		expect("a", "Retry in 20 seconds")
		s.Configure(calltest.Config(t, t.TempDir(), `security = {global_rate_limit = 0, per_tool_rate_limit = 0}`))
		expect("a", "")
	})
}

func TestAHeldCallCountsOnlyWhenItRuns(t *testing.T) {
	s := New()
	s.Configure(calltest.Config(t, t.TempDir(), `security.per_tool_rate_limit = 1`))
	c := calltest.Call(calltest.Session(t.Context()), calltest.Tool("a", ""), `{}`)
	s.Handle(t.Context(), c, func(context.Context, *call.Call) *call.Result { return c.Fail(event.OutcomeHeld, "held") })
	if !s.Handle(t.Context(), c, calltest.Succeed).OK() || s.Handle(t.Context(), c, calltest.Succeed).OK() {
		t.Fatal("the call did not count exactly once")
	}
}

func TestWindowAgreesWithAListOfTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w window
		var now time.Duration
		var admitted []time.Duration
		limit := rapid.IntRange(1, 8).Draw(t, "limit")
		within := func(length time.Duration) int {
			return len(slices.DeleteFunc(slices.Clone(admitted), func(at time.Duration) bool { return now-at >= length }))
		}
		for _, step := range rapid.SliceOf(rapid.SampledFrom([]time.Duration{0, grain / 3, grain, span / 4, span - grain/2})).Draw(t, "steps") {
			now += step
			if wait := w.wait(now, limit); wait > 0 {
				if later := w; within(span+grain) < limit || later.wait(now+wait, limit) > 0 {
					t.Fatalf("wrongly told to wait %v at %v after %v", wait, now, admitted)
				}
				continue
			}
			w.add(now)
			admitted = append(admitted, now)
			if within(span) > limit {
				t.Fatalf("over the limit: %v", admitted)
			}
		}
	})
}

func TestMillionsOfCallsStaySmall(t *testing.T) {
	var w window
	for now := time.Duration(0); now < 2*span; now += 50 * time.Microsecond {
		w.wait(now, 1e9)
		w.add(now)
	}
	if cap(w.bursts) > 2000 || w.total < 1_200_000 {
		t.Fatalf("%d entries count %d calls", cap(w.bursts), w.total)
	}
}

func BenchmarkCall(b *testing.B) {
	s := New()
	s.Configure(calltest.Config(b, b.TempDir(), `security = {global_rate_limit = 2000000000, per_tool_rate_limit = 2000000000}`))
	c, r := calltest.Call(calltest.Session(b.Context()), calltest.Tool("a", ""), `{}`), call.Text("")
	for b.Loop() {
		s.Handle(b.Context(), c, func(context.Context, *call.Call) *call.Result { return r })
	}
}
