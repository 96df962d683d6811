package pins

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store"
	"spine/store/event"
)

// machine is one store, and the events of all the proxies on it.
type machine struct {
	table  Table
	mu     sync.Mutex
	events []event.Event
}

func newMachine(t testing.TB) *machine {
	t.Setenv("SPINE_HOME", t.TempDir())
	config := configs.Default()
	config.Spine.AuditDB = filepath.Join(t.TempDir(), "spine.db")
	table, err := store.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { table.Close() })
	return &machine{table: table}
}

func (m *machine) proxy(mode string) *Pins {
	record := func(e event.Event) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.events = append(m.events, e)
	}
	p, config := New(m.table, record, func(tool *call.Tool) bool { return bytes.Contains(tool.Definition, []byte("poison")) }, strings.Clone), configs.Default()
	config.Security.PinTools = mode
	p.Configure(config)
	return p
}

// tools makes the tools t0, t1, … with these descriptions.
func tools(descriptions ...string) (list []*call.Tool) {
	for i, description := range descriptions {
		name := fmt.Sprint("t", i)
		list = append(list, &call.Tool{Server: "s", Name: name, Definition: wire.Marshal(wire.Object{"name": name, "description": description})})
	}
	return list
}

func TestWhatIsReportedAndWithheld(t *testing.T) {
	for _, c := range []struct {
		name, mode    string
		before, after []*call.Tool
		severity      string
		withheld      bool
	}{
		{"first sight", "strict", nil, tools("a"), "", false},
		{"poisoned at first sight", "alert", nil, tools("poison"), event.SeverityHigh, true},
		{"unchanged", "strict", tools("a"), tools("a"), "", false},
		{"key order", "strict", tools("a"), []*call.Tool{{Name: "t0", Definition: []byte(`{"name": "t0", "description": "\u0061"}`)}}, "", false},
		{"changed", "alert", tools("a"), tools("b"), event.SeverityMedium, false},
		{"changed", "strict", tools("a"), tools("b"), event.SeverityMedium, true},
		{"poisoned", "alert", tools("a"), tools("poison"), event.SeverityHigh, true},
		{"poisoned", "off", tools("a"), tools("poison"), "", false},
		{"new", "alert", tools("a"), tools("a", "b"), event.SeverityLow, false},
		{"new", "strict", tools("a"), tools("a", "b"), event.SeverityLow, true},
	} {
		t.Run(c.name+" under "+c.mode, func(t *testing.T) {
			m := newMachine(t)
			m.proxy(c.mode).Review("s", c.before)
			var group sync.WaitGroup
			for range 4 {
				group.Go(func() {
					change := m.proxy(c.mode).Review("s", c.after)[c.after[len(c.after)-1].Name]
					if (change.Withheld != "") != c.withheld || (change.Diff != "") != (c.severity != "") {
						t.Errorf("got %+v", change)
					}
				})
			}
			group.Wait()
			severities := ""
			for _, e := range m.events {
				severities += e.Severity
			}
			if severities != c.severity {
				t.Errorf("the events are %+v", m.events)
			}
		})
	}
}

func TestDiff(t *testing.T) {
	got := unified("t", `{"b":{"x":[1,{}]},"a":"one\ntwo"}`, `{"a":"one\ntwo\u200b","b":{"x":[1,[]]}}`)
	const want = `--- t (before)
+++ t (now)
@@ -1,6 +1,6 @@
 a: "one\n"
-  "two"
+  "two\u200b"
 b:
   x:
     - 1
-    - {}
+    - []
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAccept(t *testing.T) {
	m := newMachine(t)
	here, there := m.proxy("strict"), m.proxy("strict")
	here.Review("s", tools("a"))
	stale := here.Review("s", tools("b"))["t0"].Diff
	seen := here.Review("s", tools("c"))["t0"].Diff
	there.Review("s", tools("c"))
	if here.Accept("s", "t0", stale, "ada") == nil || here.Accept("s", "t9", seen, "ada") == nil || there.poll() {
		t.Fatal("a change that nobody saw was accepted")
	}
	if err := errors.Join(here.Accept("s", "t0", seen, "ada"), there.Accept("s", "t0", seen, "ada")); err != nil {
		t.Fatal(err)
	}
	if !there.poll() {
		t.Error("the other proxy does not notice")
	}
	for _, p := range []*Pins{here, there, m.proxy("strict")} {
		if changes := p.Review("s", tools("c")); len(changes) > 0 {
			t.Errorf("still pending: %v", changes)
		}
	}
	if len(m.events) != 3 || m.events[2].Type != event.ToolAccepted || !strings.Contains(m.events[2].Message, "ada") {
		t.Errorf("the events are %+v", m.events)
	}
}

func TestProxiesOnTwoVersionsDoNotTakeTurns(t *testing.T) {
	m := newMachine(t)
	old, updated := m.proxy("alert"), m.proxy("alert")
	for range 3 {
		old.Review("s", tools("a"))
		updated.Review("s", tools("b"))
	}
	if len(m.events) != 1 {
		t.Errorf("the events are %+v", m.events)
	}
}

func TestACachedCatalogIsNoChangeButAReturnIs(t *testing.T) {
	m := newMachine(t)
	for range 3 {
		p := m.proxy("alert")
		p.Review("s", tools("a"))
		p.Review("s", tools("b"))
	}
	p := m.proxy("alert")
	p.Review("s", tools("b"))
	if len(m.events) != 1 {
		t.Errorf("the events are %+v", m.events)
	}
	if changes := p.Review("s", tools("a")); len(m.events) != 2 || len(changes) > 0 {
		t.Errorf("after the return, %v is pending and the events are %+v", changes, m.events)
	}
}

func TestAToolThatLeavesKeepsItsPin(t *testing.T) {
	p := newMachine(t).proxy("strict")
	p.Review("s", tools("a", "b"))
	p.Review("s", tools("a"))
	if changes := p.Review("s", tools("a", "b")); len(changes) > 0 {
		t.Errorf("got %v", changes)
	}
}

func TestDamagedPinsTrustNothing(t *testing.T) {
	m := newMachine(t)
	if err := m.table.Update(bucket, "s", func([]byte) ([]byte, error) { return []byte("damaged"), nil }); err != nil {
		t.Fatal(err)
	}
	strict, alert := m.proxy("strict").Review("s", tools("a")), m.proxy("alert").Review("s", tools("a", "poison"))
	if strict["t0"].Withheld == "" || alert["t0"].Withheld != "" || alert["t1"].Withheld == "" {
		t.Errorf("got %v and %v", strict, alert)
	}
}

// BenchmarkStart reviews 3,000 unchanged tools of 1 KiB on 50 servers.
func BenchmarkStart(b *testing.B) {
	m, list := newMachine(b), tools(strings.Fields(strings.Repeat(strings.Repeat("x", 1000)+" ", 60))...)
	start := func() {
		p := m.proxy("alert")
		for server := range 50 {
			p.Review(fmt.Sprint(server), list)
		}
	}
	start()
	for b.Loop() {
		start()
	}
}
