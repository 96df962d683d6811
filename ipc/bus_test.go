package ipc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"spine/store/event"
)

type backend struct {
	mu       sync.Mutex
	holds    []Hold
	running  []event.Event
	commands []Command
}

func (b *backend) State(topics Topic) (u Update) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if topics&TopicProxy != 0 {
		u.Proxy = &Proxy{PID: 7, Sessions: []Session{{ID: "here"}}}
	}
	if topics&TopicHolds != 0 {
		u.Holds = new(append([]Hold{}, b.holds...))
	}
	if topics&TopicRunning != 0 {
		u.Running = new(append([]event.Event{}, b.running...))
	}
	return u
}

func (b *backend) Do(c Command) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.Action == ActionDecide {
		return errors.New("no such hold")
	}
	b.commands = append(b.commands, c)
	return nil
}

func (b *backend) actions() (actions []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.commands {
		actions = append(actions, c.Action)
	}
	return actions
}

func open(t testing.TB, dir, id string, b Backend) *Bus {
	t.Helper()
	bus, err := Listen(dir, id, b)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { bus.Close() })
	return bus
}

func attach(t testing.TB, role Role, local Source, remote ...Source) *Client {
	c := Attach(role, local, remote...)
	t.Cleanup(c.Close)
	return c
}

// await gathers news until they satisfy done.
func await(t testing.TB, c *Client, done func(News) bool) (all News) {
	t.Helper()
	for deadline := time.After(30 * time.Second); ; {
		news := c.Take()
		all = News{news.Proxies, append(all.Events, news.Events...), all.Missed || news.Missed}
		if done(all) {
			return all
		}
		select {
		case <-c.Changed():
		case <-deadline:
			t.Fatalf("gave up with %+v and %d events", all.Proxies, len(all.Events))
		}
	}
}

func proxies(n int) func(News) bool { return func(news News) bool { return len(news.Proxies) == n } }

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func TestClientFollowsProxiesAsTheyComeAndGo(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep-", 30), "run")
	first := open(t, dir, "one", &backend{holds: []Hold{{ID: "h"}}})
	c := attach(t, Approver, Dir(dir))
	if got := await(t, c, proxies(1)).Proxies[0]; got.ID != "one" || got.PID != 7 || len(got.Holds) != 1 {
		t.Errorf("snapshot: %+v", got)
	}
	open(t, dir, "two", &backend{})
	await(t, c, proxies(2))
	first.Publish(event.Event{Type: event.Shutdown})
	first.Close()
	if left := await(t, c, proxies(1)).Proxies[0]; left.ID != "two" {
		t.Errorf("%s is left", left.ID)
	}
	if err := c.Do(t.Context(), "one", Command{}); !errors.Is(err, ErrGone) {
		t.Errorf("command to a proxy that is gone: %v", err)
	}
}

func TestChangesAndEventsArrive(t *testing.T) {
	dir, b := t.TempDir(), &backend{running: []event.Event{{Type: event.ToolCall, Call: "old", Outcome: event.OutcomeRunning}}}
	bus := open(t, dir, "p", b)
	c := attach(t, Observer, Dir(dir))
	await(t, c, proxies(1))
	b.mu.Lock()
	b.holds = []Hold{{ID: "h"}}
	b.mu.Unlock()
	bus.Changed(TopicHolds)
	bus.Publish(event.Event{Type: event.ToolCall, Call: "new", Outcome: event.OutcomeRunning})
	bus.Publish(event.Event{Type: event.ToolCall, Call: "new", Outcome: event.OutcomeForwarded})
	bus.Publish(event.Event{Type: event.ToolCall, Call: "old", Outcome: event.OutcomeOK})
	got := await(t, c, func(n News) bool { return len(n.Events) == 3 }).Proxies[0]
	if len(got.Holds) != 1 || len(got.Running) != 1 || got.Running[0].Call != "new" {
		t.Errorf("state: %+v", got)
	}
}

func TestOnlyAnAttachedApproverCounts(t *testing.T) {
	dir := t.TempDir()
	bus := open(t, dir, "p", &backend{})
	if states := Dir(dir).Look(t.Context()); len(states) != 1 || states[0].PID != 7 || bus.Attached() {
		t.Fatalf("a look gave %+v, attached %v", states, bus.Attached())
	}
	await(t, attach(t, Observer, Dir(dir)), proxies(1))
	if !bus.Attached() || bus.Watched() {
		t.Fatal("an observer must be attached, and no approver")
	}
	cockpit := Attach(Approver, Dir(dir))
	await(t, cockpit, proxies(1))
	if !bus.Watched() {
		t.Fatal("the approver does not count")
	}
	cockpit.Close()
	eventually(t, "the approver has left", func() bool { return !bus.Watched() })
}

func TestFrozenWatcherIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus := &Bus{backend: &backend{}, closing: make(chan struct{})}
		ours, theirs := net.Pipe()
		defer ours.Close()
		go bus.watch(ours, Approver)
		if err := json.NewDecoder(theirs).Decode(&Update{}); err != nil { // and it never acknowledges that
			t.Fatal(err)
		}
		for range 10 * backlog {
			bus.Publish(event.Event{Type: event.ToolCall})
		}
		if w := bus.current()[0]; len(w.events) > backlog || !w.missed || !bus.Watched() {
			t.Errorf("%d events wait, missed %v, watched %v", len(w.events), w.missed, bus.Watched())
		}
		time.Sleep(2 * peerTimeout)
		if bus.Attached() {
			t.Error("it is still attached")
		}
	})
}

func TestDroppedWatcherResynchronises(t *testing.T) {
	dir, b := t.TempDir(), &backend{}
	bus := open(t, dir, "p", b)
	c := attach(t, Approver, Dir(dir))
	await(t, c, proxies(1))
	b.mu.Lock()
	b.holds = []Hold{{ID: "unannounced"}}
	b.mu.Unlock()
	bus.current()[0].conn.Close()
	await(t, c, func(n News) bool { return n.Missed && len(n.Proxies[0].Holds) == 1 })
}

func TestEventsKeepTheirOrder(t *testing.T) {
	dir := t.TempDir()
	bus := open(t, dir, "p", &backend{})
	c := attach(t, Observer, Dir(dir))
	await(t, c, proxies(1))
	for i := range backlog {
		bus.Publish(event.Event{Message: strconv.Itoa(i)})
	}
	for i, e := range await(t, c, func(n News) bool { return len(n.Events) == backlog }).Events {
		if e.Message != strconv.Itoa(i) {
			t.Fatalf("event %d is %s", i, e.Message)
		}
	}
}

func TestCommandReturnsTheProxysAnswer(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, "p", &backend{})
	if err := Dir(dir).Do(t.Context(), "p", Command{Action: ActionRestart}); err != nil {
		t.Error(err)
	}
	if err := Dir(dir).Do(t.Context(), "p", Command{Action: ActionDecide}); err == nil || err.Error() != "no such hold" {
		t.Errorf("got %v", err)
	}
}

func TestPauseReachesLaterProxies(t *testing.T) {
	dir, early, late, last := t.TempDir(), &backend{}, &backend{}, &backend{}
	open(t, dir, "early", early)
	err := Dir(dir).SetPaused(t.Context(), true, "ada")
	open(t, dir, "late", late)
	if err := errors.Join(err, Dir(dir).SetPaused(t.Context(), false, "ada")); err != nil {
		t.Fatal(err)
	}
	open(t, dir, "last", last)
	want := []string{ActionPause, ActionResume}
	if !slices.Equal(early.actions(), want) || !slices.Equal(late.actions(), want) || last.actions() != nil {
		t.Errorf("got %v, %v and %v", early.actions(), late.actions(), last.actions())
	}
}

func TestOnlyStaleSocketsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, "live", &backend{})
	open(t, dir, "killed", &backend{}).listener.Close()
	if _, err := Listen(dir, "live", &backend{}); err == nil {
		t.Error("a live socket was taken over")
	}
	if states := Dir(dir).Look(t.Context()); len(states) != 1 || !slices.Equal(Dir(dir).proxies(), []string{"live"}) {
		t.Errorf("got %+v, and the sockets %v", states, Dir(dir).proxies())
	}
}

func TestFolderIsMadeOwnerOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("pipes have access lists")
	}
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	open(t, dir, "p", &backend{})
	if info, _ := os.Stat(dir); info.Mode().Perm() != 0o700 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestBadRequestsLeaveTheBusServing(t *testing.T) {
	dir, b := t.TempDir(), &backend{}
	open(t, dir, "p", b)
	send := func(line string) net.Conn {
		conn, err := DialSocket(Dir(dir).socket("p"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
		_, _ = conn.Write([]byte(line + "\n"))
		return conn
	}
	send("not JSON")
	var answer Update
	err := json.NewDecoder(send(`{"version":999,"command":{"action":"pause"}}`)).Decode(&answer)
	if err != nil || !strings.Contains(answer.Error, "version") || b.actions() != nil {
		t.Errorf("another version got %+v, %v", answer, err)
	}
	if len(Dir(dir).Look(t.Context())) != 1 {
		t.Error("the bus no longer answers")
	}
}

func TestSecondSourceAddsRemoteProxies(t *testing.T) {
	here, there := t.TempDir(), t.TempDir()
	near, far := &backend{}, &backend{}
	open(t, here, "both", near)
	open(t, there, "both", far)
	open(t, there, "far", far)
	c := attach(t, Approver, Dir(here), Dir(there))
	await(t, c, func(n News) bool { return len(n.Proxies) == 2 && !n.Proxies[0].Remote && n.Proxies[1].Remote })
	if err := errors.Join(c.Do(t.Context(), "both", Command{Action: "a"}), c.Do(t.Context(), "far", Command{Action: "b"})); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(near.actions(), []string{"a"}) || !slices.Equal(far.actions(), []string{"b"}) {
		t.Errorf("got %v and %v", near.actions(), far.actions())
	}
}

func TestRowsOfLocalSessionsAreNotAddedTwice(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, "p", &backend{})
	c := attach(t, Observer, Dir(dir))
	await(t, c, proxies(1))
	c.Add([]event.Event{{Session: "here"}, {Session: "there"}})
	if events := c.Take().Events; len(events) != 1 || events[0].Session != "there" {
		t.Errorf("got %+v", events)
	}
}

func BenchmarkPublish(b *testing.B) {
	dir, event := b.TempDir(), event.Event{Type: event.ToolCall, Tool: "read_file", Outcome: event.OutcomeOK}
	bus := open(b, dir, "p", &backend{})
	publish := func(b *testing.B) {
		for b.Loop() {
			bus.Publish(event)
		}
	}
	b.Run("nobody", publish)
	conn, err := Dir(dir).open(b.Context(), "p", request{Watch: Approver})
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	eventually(b, "it is attached", bus.Attached)
	b.Run("frozen", publish)
}

func TestTheActorIsTheSocketsPeer(t *testing.T) {
	dir, proxy := t.TempDir(), &backend{}
	open(t, dir, "p", proxy)
	conn, err := DialSocket(Dir(dir).socket("p"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, `{"version":%d,"command":{"action":"pause","by":"eve","By":"eve","via":"in a test"}}`, Version)
	if _, err := io.ReadAll(conn); err != nil {
		t.Fatal(err)
	}
	proxy.mu.Lock()
	defer proxy.mu.Unlock()
	if want := OwnAccount() + " in a test"; len(proxy.commands) != 1 || proxy.commands[0].By != want {
		t.Errorf("got %+v, want one by %q", proxy.commands, want)
	}
}
