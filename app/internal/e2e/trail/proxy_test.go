package trail

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

const noRateLimits = "[security]\nglobal_rate_limit = 0\nper_tool_rate_limit = 0"

func budgetOf(c *harness.Client) gjson.Result { return gjson.Parse(c.Call("spine_budget", nil).Text()) }

func TestTrailHoldsAfterConcurrentProxiesAndAKill(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(noRateLimits, h.Mock("work", mock.Script{Tools: mock.Tools("create_item")}))
	clients := []*harness.Client{h.Start(), h.Start(), h.Start()}
	var all sync.WaitGroup
	for i, c := range clients {
		all.Go(func() {
			c.Initialize("2025-11-25", harness.Object{})
			for n := range 40 {
				c.Call("create_item", harness.Object{"n": i*100 + n})
			}
			if i == 0 {
				_ = c.Process.Kill()
			}
		})
	}
	all.Wait()
	succeed(t, h, "audit", "--verify")
	var forwarded int
	must(t, h.DB().QueryRow("SELECT count(*) FROM events WHERE outcome = 'forwarded'").Scan(&forwarded))
	if received := len(h.Received("work", "create_item")); forwarded != 120 || received != 120 {
		t.Errorf("%d writes are in the trail, and %d reached the server", forwarded, received)
	}

	tamper(t, filepath.Join(h.Dir, "state", "spine.db"), "DELETE FROM events WHERE id = (SELECT max(id) FROM events)")
	if out := h.Run("audit", "--verify"); out.Code != 1 || !strings.Contains(out.Stdout, "was cut") {
		t.Errorf("with its tail cut: %+v", out)
	}
}

func TestListJustBeforeTheEndLeavesItsRow(t *testing.T) {
	t.Parallel()
	h, names := harness.NewHome(t), make([]string, 2000)
	for i := range names {
		names[i] = fmt.Sprint("get_", i)
	}
	c := h.Config(h.Mock("work", mock.Script{Tools: mock.Tools(names...)})).Serve()
	c.Tools()
	c.Close()
	if rows := succeed(t, h, "audit", "-e", "tool_list"); !strings.Contains(rows, "tools listed") {
		t.Errorf("the trail has %q, and the log %s", rows, c.Stderr())
	}
}

func TestBudgetIsSummedAcrossProxiesAndRestarts(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	server := h.Mock("work", mock.Script{})
	h.Config(server)
	first, second, args := h.Serve(), h.Serve(), harness.Object{"text": strings.Repeat("some words ", 100)}
	first.Call("echo", args)
	cost := budgetOf(first).Get("tokens_used").Int()
	second.Call("echo", args)
	wait.Until(t, "the sum", func() bool { return budgetOf(first).Get("servers.work.tokens_used").Int() == 2*cost })
	first.Close()
	second.Close()

	h.Config(server, fmt.Sprintf("[token_budget]\ndaily_limit = %d\nwarn_at = 0.7\naction = \"block\"", 4*cost))
	third := h.Serve()
	for _, want := range []string{"75% of the daily token budget", "100% of the daily token budget", "is used up"} {
		if reply := third.Call("echo", args); !strings.Contains(reply.Text(), want) || reply.Failed() != (want == "is used up") {
			t.Errorf("no %q in %s", want, reply)
		}
	}
	third.Close()
	wantJSON(t, succeed(t, h, "analytics", "--json-output"), map[string]string{
		"total_calls": fmt.Sprint(5 + gjson.Get(succeed(t, h, "audit", "--json", "-t", "spine_budget", "-n", "9999"), "#").Int()),
		"refused":     "1", "token_budget.tokens_used": fmt.Sprint(4 * cost),
	})
	wantJSON(t, succeed(t, h, "audit", "--json", "-e", "budget_*"), map[string]string{"#.event_type": `["budget_warn","budget_exceeded","budget_exceeded"]`})
}

func TestPythonTablesStayUntouched(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := filepath.Join(h.Files, "spine_audit.db")
	tamper(t, path, `CREATE TABLE audit_log (id INTEGER PRIMARY KEY AUTOINCREMENT, timestamp REAL, event_type TEXT);
		CREATE TABLE token_usage (date TEXT PRIMARY KEY, tokens_used INTEGER);
		INSERT INTO audit_log VALUES (1, 1.5, 'startup'); INSERT INTO token_usage VALUES ('2020-01-01', 7)`)
	h.Config(fmt.Sprintf("[spine]\naudit_db = %q", path), h.Mock("work", mock.Script{}))
	c := h.Serve()
	c.Call("echo", nil)
	c.Close()
	if out := succeed(t, h, "audit", "--db", path, "-t", "echo"); !strings.Contains(out, "work/echo") {
		t.Errorf("got %q", out)
	}
	succeed(t, h, "audit", "--prune", "0")
	succeed(t, h, "audit", "--verify")
	var kept string
	must(t, openDB(t, path).QueryRow("SELECT (SELECT group_concat(event_type) FROM audit_log) || (SELECT sum(tokens_used) FROM token_usage)").Scan(&kept))
	if kept != "startup7" {
		t.Errorf("they hold %q", kept)
	}
}

func TestWritesAreRefusedWhileTheTrailCannotTakeThem(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("work", mock.Script{Tools: mock.Tools("create_item", "list_items")}))
	c, path := h.Serve(), filepath.Join(h.Dir, "state", "spine.db")
	c.Call("create_item", nil)
	tamper(t, path, "CREATE TRIGGER fault BEFORE INSERT ON events BEGIN SELECT raise(FAIL, 'no room'); END")
	if write, read := c.Call("create_item", nil), c.Call("list_items", nil); !write.Failed() || !strings.Contains(write.Text(), "no room") || read.Failed() {
		t.Errorf("got %s and %s", write, read)
	}
	tamper(t, path, "DROP TRIGGER fault")
	if write := c.Call("create_item", nil); write.Failed() || len(h.Received("work", "create_item")) != 2 {
		t.Errorf("afterwards: %s", write)
	}
	c.Close()
	succeed(t, h, "audit", "--verify")
	wantJSON(t, succeed(t, h, "audit", "--json", "-e", "tool_call"), map[string]string{"#.outcome": `["forwarded","refused","ok","forwarded"]`})
}

func TestABlockingBudgetHoldsAcrossProxies(t *testing.T) {
	t.Parallel()
	args := harness.Object{"text": strings.Repeat("some words ", 100)}
	probe := harness.NewHome(t)
	c := probe.Config(probe.Mock("work", mock.Script{})).Serve()
	c.Call("echo", args)
	cost := budgetOf(c).Get("tokens_used").Int()

	h := harness.NewHome(t)
	h.Config(h.Mock("work", mock.Script{}), fmt.Sprintf("[token_budget]\ndaily_limit = %d\naction = 'block'", 10*cost))
	proxies := []*harness.Client{h.Serve().AwaitTool("echo"), h.Serve().AwaitTool("echo")}
	for turn := range 20 {
		if reply := proxies[turn%2].Call("echo", args); reply.Failed() != (turn >= 10) {
			t.Fatalf("call %d of 10: %.300s", turn+1, reply)
		}
	}
}

func TestAWritesArgumentsAreStoredOnceAndShownEverywhere(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("work", mock.Script{})).Serve()
	c.Call("write_file", harness.Object{"path": filepath.Join(h.Files, "a.txt"), "content": "zebra " + strings.Repeat("some words ", 280)})
	c.Close()
	var copies int
	must(t, h.DB().QueryRow("SELECT count(*) FROM events WHERE arguments LIKE '%zebra%'").Scan(&copies))
	if copies != 1 {
		t.Errorf("they are stored %d times", copies)
	}
	for _, command := range []string{"audit", "audit --json", "audit zebra", "export", "export -f json"} {
		if out := succeed(t, h, append(strings.Fields(command), "-e", "tool_response")...); !strings.Contains(out, "zebra") {
			t.Errorf("%s gives %.300q", command, out)
		}
	}
}

func TestAuditTakesTheFilterLanguage(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("work", mock.Script{Tools: mock.Tools("get_item", "create_item")})).Serve()
	c.Call("get_item", nil)
	c.Call("create_item", nil)
	c.Close()
	wantJSON(t, succeed(t, h, "audit", "--json", "-t", "*_item", "--", "since:1h", "-effect:read -status:forwarded"), map[string]string{"#.tool_name": `["create_item"]`})
	for command, want := range map[string]string{"audit efect:read": `did you mean "effect"?`, "audit --prune 0 tool:x": "take no filter"} {
		if out := h.Run(strings.Fields(command)...); out.Code == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: %+v", command, out)
		}
	}
}
