package soak

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/ipc"
	"spine/testdata/wait"
)

var total = flag.Int64("calls", 3000, "how many calls the soak makes")

const (
	proxies = 4
	callers = 4 // of each proxy
	// deadline bounds the whole run, whatever happens.
	deadline = 25 * time.Minute
)

type object = harness.Object

// soak is the shared state of one run. Each call carries a number of its own.
type soak struct {
	t       *testing.T
	home    *harness.Home
	servers string
	ctx     context.Context
	calls   atomic.Int64
	faults  sync.Map // name → *atomic.Int64
	decided sync.Map // a held call's number → approved or not
	slots   [proxies]atomic.Pointer[victim]
	granted sync.Map // the numbers of the calls that a session's grant covered
}

// victim is a proxy that may be killed.
type victim struct {
	*harness.Client
	killed atomic.Bool
	name   string // on its progress tokens and its answers
}

func TestSoak(t *testing.T) {
	h := harness.NewHome(t)
	h.Env, h.Lifetime = append(h.Env, "SOAK="+h.Dir), deadline+wait.Patience
	s := &soak{t: t, home: h, servers: h.Mock("steady", mock.Script{Tools: mock.Tools("get_value", "update_value", "drop_value", "drop_granted", "write_file")}) +
		h.Mock("shaky", mock.Script{Tools: mock.Tools("get_rumour", "update_rumour", "crash", "wait", "stderr", "progress")}) + "timeout_seconds = 1\n"}
	s.servers += s.sharedServers()
	s.configure(0)
	for i := range s.slots {
		s.slots[i].Store(s.open())
	}
	survivor := s.slots[0].Load()
	survivor.Tools()

	ctx, stop := context.WithTimeout(t.Context(), deadline)
	defer stop()
	s.ctx = ctx
	var load, trouble sync.WaitGroup
	for i := range proxies * callers {
		load.Go(func() { s.call(&s.slots[i%proxies], rand.New(rand.NewPCG(1, uint64(i)))) })
	}
	trouble.Go(s.approve)
	trouble.Go(s.misbehave)
	load.Go(s.editAndUndo)
	load.Go(s.useGrants)
	s.awaitCalls(*total / 4)
	early := usageOf(survivor.Process.Pid)
	load.Wait()
	stop()
	trouble.Wait()

	s.checkLeaks(survivor, early)
	for i := range s.slots {
		c := s.slots[i].Load()
		c.Close()
		s.checkHeard(c)
	}
	s.checkTrail()
	wait.Until(t, "every process to end", func() bool { return len(processesWith("SOAK="+h.Dir)) == 0 })
	s.faults.Range(func(name, count any) bool {
		t.Logf("%s: %d", name, count.(*atomic.Int64).Load())
		return true
	})
}

func (s *soak) count(name string) {
	counter, _ := s.faults.LoadOrStore(name, new(atomic.Int64))
	counter.(*atomic.Int64).Add(1)
}

func (s *soak) configure(round int) {
	extra := ""
	if round%2 == 1 {
		extra = s.home.Mock("extra", mock.Script{Tools: mock.Tools("get_extra")})
	}
	s.home.Config(s.servers, extra, fmt.Sprintf("[minifier]\nlevel = %d", round%3), "[approvals]\nwait_seconds = 2\nexpire_seconds = 4",
		"[flow]\naction = \"log\"", // to it, every mock tool is untrusted and may send
		"[security]\nglobal_rate_limit = 0\nper_tool_rate_limit = 0", "[[security.tools]]\npattern = \"drop_*\"\nrequire_confirmation = true")
}

func (s *soak) awaitCalls(n int64) bool {
	for s.calls.Load() < n && s.ctx.Err() == nil && !s.t.Failed() {
		time.Sleep(5 * time.Millisecond)
	}
	return s.ctx.Err() == nil && !s.t.Failed()
}

// call makes calls until there have been enough, and checks each answer.
func (s *soak) call(slot *atomic.Pointer[victim], random *rand.Rand) {
	for s.ctx.Err() == nil && !s.t.Failed() {
		c, tool := slot.Load(), "get_value"
		if c.killed.Load() {
			time.Sleep(5 * time.Millisecond)
			continue
		}
		n := s.calls.Add(1)
		switch dice := random.IntN(1000); {
		case n > *total:
			return
		case dice < 3:
			tool = "drop_value"
		case dice < 100:
			tool = "update_value"
		case dice < 130:
			tool = "update_rumour"
		case dice < 200:
			tool = "get_rumour"
		case dice < 600:
			tool = sharedTool(dice - 200)
		}
		ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
		m, err := c.Request(ctx, "tools/call", c.params(tool, n))
		cancel()
		switch reply := (harness.Reply{Message: m}); {
		case err != nil && !c.killed.Load():
			s.t.Errorf("call %d to %s got no answer: %v", n, tool, err)
		case err != nil:
			s.count("calls lost with a killed proxy")
		case reply.Failed() && tool != "drop_value" && !strings.Contains(tool, "rumour") && !strings.Contains(tool, "gossip"):
			s.t.Errorf("a steady server's call %d failed: %s", n, reply)
		case reply.Failed():
			s.count("calls refused or failed")
		case tool == "ask":
			s.checkQuestion(c, n, reply)
		case reply.Get("result.structuredContent.n").Int() != n:
			s.t.Errorf("call %d got another's answer: %s", n, reply)
		default:
			s.count("calls answered")
		}
	}
	if s.calls.Load() < *total && !s.t.Failed() {
		s.t.Errorf("only %d calls were made in %v", s.calls.Load(), deadline)
	}
}

func (s *soak) sockets() ipc.Dir { return ipc.Dir(filepath.Join(s.home.Dir, "run")) }

// approve is a person who approves every second held call, twice over.
func (s *soak) approve() {
	for s.ctx.Err() == nil {
		for _, proxy := range s.sockets().Look(s.ctx) {
			for _, hold := range proxy.Holds {
				n, decision := gjson.Get(hold.Arguments, "n").Int(), ipc.DecisionDeny
				if n%2 == 0 && hold.Tool == "drop_value" {
					decision = ipc.DecisionApprove
				}
				s.decided.Store(n, decision)
				for range 2 {
					_ = s.sockets().Do(s.ctx, proxy.ID, ipc.Command{Action: ipc.ActionDecide, Hold: hold.ID, Decision: decision, Via: "in the soak"})
				}
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// misbehave causes each fault in turn, spread over the calls.
func (s *soak) misbehave() {
	cockpit := s.home.Command()
	cockpit.Env = append(slices.Clone(cockpit.Env), "TERM=xterm-256color")
	screen, err := pty.StartWithSize(cockpit, &pty.Winsize{Cols: 100, Rows: 30})
	if err != nil {
		s.t.Error(err)
		return
	}
	go func() { _, _ = io.Copy(io.Discard, screen) }()
	defer func() {
		_ = cockpit.Process.Kill()
		_ = cockpit.Wait()
		screen.Close()
	}()
	step := min(*total/18, 2500) // sixteen rounds give each fault to each server
	for round := 1; s.awaitCalls(int64(round) * step); round++ {
		slot := &s.slots[round/8%proxies]
		begin := func(tool string, args object) {
			tool = []string{"shaky", "jumpy"}[round/8%2] + "__" + tool
			go func() {
				_, _ = slot.Load().Request(context.Background(), "tools/call", object{"name": tool, "arguments": args})
			}()
		}
		name, cause := "", func() {}
		switch round % 8 {
		case 0:
			name, cause = "crashes", func() { begin("crash", object{}) }
		case 1:
			name, cause = "hangs", func() { begin("wait", object{"key": round}) }
		case 2:
			name, cause = "floods", func() { begin("stderr", object{"bytes": 1 << 20}); begin("progress", object{"steps": 2000}) }
		case 3:
			name, cause = "reloads", func() { s.configure(round/8 + 1) }
		case 4:
			name, cause = "frozen cockpits", func() { _ = cockpit.Process.Signal(syscall.SIGSTOP) }
		case 5:
			name, cause = "killed hosts", s.killHost
		case 6:
			cause = func() { _ = cockpit.Process.Signal(syscall.SIGCONT) }
		case 7:
			name, cause = "killed proxies", func() {
				slot = &s.slots[1+round%(proxies-1)]
				slot.Load().killed.Store(true)
				_ = slot.Load().Process.Kill()
				s.checkHeard(slot.Load())
				fresh := s.open()
				fresh.Tools()
				slot.Store(fresh)
			}
		}
		cause()
		if name != "" {
			s.count(name)
		}
	}
}
