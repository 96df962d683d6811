package gates

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/sandbox"
	"spine/proxy/sandbox/confine"
	"spine/store/event"
	"spine/testdata/wait"
)

// rig is a gate, and a person who answers what is sent to answers.
type rig struct {
	*Gate
	session       *call.Session
	answers       chan bool
	asked, events atomic.Int64
}

func newRig(t *testing.T) *rig {
	r := &rig{session: &call.Session{Context: t.Context()}, answers: make(chan bool, 1)}
	s := New(Deps{
		Request: func(_ context.Context, session *call.Session, needed configs.Grant, _ string) bool {
			if _, granted := session.Grants().Find(needed); granted {
				return true
			}
			r.asked.Add(1)
			return <-r.answers
		},
		Sole: func() *call.Session { return r.session }, Record: func(event.Event) { r.events.Add(1) }, Changed: func() {},
	})
	s.Configure(&configs.Config{Servers: []configs.Server{{Name: "s", Sandbox: &configs.Sandbox{Enabled: true}}}})
	r.Gate = s.Of("s")
	return r
}

// call fails after doing what the server does, and returns the notices.
func (r *rig) call(server func(), files ...call.File) (*call.Call, string) {
	c := &call.Call{Kind: call.KindTool, Session: r.session, Tool: &call.Tool{Server: "s"}, Access: call.Access{Files: files}}
	result := r.stage.Handle(context.Background(), c, func(context.Context, *call.Call) *call.Result {
		server()
		return c.Fail(event.OutcomeError, "failed")
	})
	return c, strings.Join(result.Notices, "\n")
}

func (r *rig) reaches(name string) bool {
	host := configs.Host{Name: name, Port: 443}
	return slices.Contains(r.Hosts(), host.String()) || r.Ask(context.Background(), host)
}

func TestAnAnswerLastsForItsCallAndIsAskedForOnce(t *testing.T) {
	r := newRig(t)
	for i, answer := range []bool{true, false, true} {
		r.answers <- answer
		r.call(func() {
			var connecting sync.WaitGroup
			for range 20 {
				connecting.Go(func() {
					if r.reaches("a.test") != answer {
						t.Errorf("call %d went against the answer", i)
					}
				})
			}
			connecting.Wait()
		})
		if r.asked.Load() != int64(i+1) || len(r.Hosts()) > 0 {
			t.Fatalf("after call %d there were %d questions, and %q is allowed", i, r.asked.Load(), r.Hosts())
		}
	}
}

func TestAGrantForOneCallIsUsedUp(t *testing.T) {
	r := newRig(t)
	r.session.Grants().Add(configs.Granted{Grant: r.grantOf("a.test:443"), Once: true})
	r.answers <- false
	for _, want := range []bool{true, false} {
		r.call(func() {
			for connection := range 2 {
				if r.reaches("a.test") != want {
					t.Errorf("connection %d: want %v", connection, want)
				}
			}
		})
	}
}

func TestALateAnswerServesTheRetry(t *testing.T) {
	r := newRig(t)
	reached := make(chan bool)
	_, notices := r.call(func() {
		go func() { reached <- r.reaches("a.test") }()
		wait.Until(t, "the question", func() bool { return r.asked.Load() == 1 })
	})
	r.answers <- true
	if !strings.Contains(notices, "is asking the user") || !wait.Next(t, reached) {
		t.Errorf("the model was told %q", notices)
	}
	r.call(func() {
		if !slices.Contains(r.Hosts(), "a.test:443") {
			t.Error("the retry would be asked about again")
		}
	})
}

func TestAFloodOfHostsIsBounded(t *testing.T) {
	r := newRig(t)
	_, notices := r.call(func() {
		for i := range 5000 {
			r.Violated(sandbox.Violation{Message: fmt.Sprint("refused ", i), Host: fmt.Sprintf("h%d.test:443", i)})
		}
	})
	traffic, refused := r.traffic(), 0
	for _, sum := range traffic {
		refused += sum.Refused
	}
	if r.events.Load() != maxViolations || strings.Count(notices, "refused") != maxExplained || len(traffic) > 101 || refused != 5000 {
		t.Errorf("%d events, %d hosts with %d refusals, and these notices:\n%s", r.events.Load(), len(traffic), refused, notices)
	}
}

func TestWhatOneKeyWouldGrant(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	in := func(name string) string { return filepath.Join(home, name) }
	for _, name := range []string{"diary", "docs/a", "work/.git/hooks/a"} {
		_ = os.MkdirAll(filepath.Dir(in(name)), 0o700)
		_ = os.WriteFile(in(name), nil, 0o600)
	}
	r := newRig(t)
	r.Started(sandbox.Status{Rules: confine.Sorted(map[string]confine.Access{in("work"): confine.Write, in("work/.git/hooks"): confine.Read})})
	for _, test := range []struct {
		op                 call.Op
		name, says, grants string
	}{
		{call.OpRead, "docs/a", "sandbox.read", in("docs")},
		{call.OpCreate, "docs/new/b", "sandbox.write", in("docs")},
		{call.OpRead, "diary", "sandbox.read", in("diary")},
		{call.OpCreate, "new", "sandbox.write", ""},
		{call.OpStat, ".", "sandbox.read", ""},
		{call.OpEdit, "work/.git/hooks/a", "would run outside later", ""},
		{call.OpRead, "docs/missing", "", ""},
		{call.OpCreate, "work/new", "", ""},
	} {
		c, notices := r.call(func() {}, call.File{Path: in(test.name), Op: test.op})
		if !strings.Contains(notices, test.says) || (test.says == "") != (notices == "") || notices != "" && c.Notes[0].Grant.Value != test.grants {
			t.Errorf("%s gives %q and %+v", test.name, notices, c.Notes)
		}
	}
}

func TestWaitingForAPersonIsNotTheServersTime(t *testing.T) {
	r := newRig(t)
	before := time.Now().Add(-time.Second)
	if r.AskedSince(before) {
		t.Error("nobody has been asked yet")
	}
	r.answers <- true
	r.call(func() { r.reaches("a.test") })
	if !r.AskedSince(before) || r.AskedSince(time.Now()) {
		t.Error("the question counts only for the calls that began before its answer")
	}
}
