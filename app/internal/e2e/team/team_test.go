// Package team tests several machines on one PostgreSQL, through the binary.
package team

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the trail is read as a user would read it
	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/pg"
	"spine/testdata/wait"
)

// tokenOf stands for a client's secret.
func tokenOf(user string) string { return strings.Repeat(user+"-", 12) }

// machine is a home with the team's config. An empty url leaves it on SQLite.
func machine(t testing.TB, url string, more ...string) *harness.Home {
	h := harness.NewHome(t)
	h.Env = append(h.Env, "SPINE_AUDIT_KEY=the key of the test team", "TEAM_DB="+url)
	parts := []string{"[security]\nglobal_rate_limit = 0\nper_tool_rate_limit = 0", h.Mock("work", mock.Script{Tools: mock.Tools("create_item", "list_items")})}
	if url != "" {
		parts = append(parts, "[store]\nurl = \"${TEAM_DB}\"")
	}
	for _, user := range []string{"ada", "bob"} {
		parts = append(parts, fmt.Sprintf("[[clients]]\nname = %q\ntoken = %q", user, tokenOf(user)))
	}
	return h.Config(append(parts, more...)...)
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: wait.Patience}

// call calls a tool on a replica in the modern revision, and returns the result.
func call(l *harness.Listener, user, tool string, args harness.Object) (gjson.Result, error) {
	body, _ := json.Marshal(harness.Object{
		"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": harness.Modern(harness.Object{}, harness.Object{"name": tool, "arguments": args}),
	})
	request, _ := http.NewRequest(http.MethodPost, l.URL, bytes.NewReader(body))
	request.Header = http.Header{
		"Authorization": {"Bearer " + tokenOf(user)}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {tool},
	}
	response, err := web.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	result := gjson.GetBytes(answer[max(bytes.IndexByte(answer, '{'), 0):], "result")
	if err == nil && (!result.Exists() || result.Get("isError").Bool()) {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return result, err
}

func number(t testing.TB, db *sql.DB, query string) (n int64) {
	t.Helper()
	if err := db.QueryRow(query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func connect(t testing.TB, url string) *sql.DB {
	db, err := sql.Open("pgx", url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestTeam(t *testing.T) {
	t.Parallel()
	server := pg.Start(t)
	for name, test := range map[string]func(*testing.T, string){
		"a budget holds across machines":       testBudget,
		"a hold is decided on another machine": testApproval,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.Database(t))
		})
	}
	t.Run("the key is required", func(t *testing.T) {
		h := machine(t, server.Database(t))
		h.Env = append(h.Env, "SPINE_AUDIT_KEY=")
		if out := h.Run("serve"); out.Code != 1 || !strings.Contains(out.Stderr, "SPINE_AUDIT_KEY") {
			t.Errorf("got %+v", out)
		}
	})
}

func TestAReplicaIsKilledAndTheDatabaseRestarts(t *testing.T) {
	t.Parallel()
	const callers = 4 // on each replica
	server := pg.Start(t)
	url := server.Database(t)
	homes := []*harness.Home{machine(t, url), machine(t, url)}
	replicas := []*harness.Listener{homes[0].Listen(), homes[1].Listen()}
	var next atomic.Int64
	var answered [2]atomic.Int64
	var stop atomic.Bool
	var load sync.WaitGroup
	defer func() { stop.Store(true); load.Wait() }()
	for i := range 2 * callers {
		load.Go(func() {
			for !stop.Load() {
				if _, err := call(replicas[i%2], []string{"ada", "bob"}[i%2], "create_item", harness.Object{"n": next.Add(1)}); err != nil {
					if i%2 == 1 {
						t.Errorf("a call to the surviving replica failed: %v", err)
					}
					return
				}
				answered[i%2].Add(1)
			}
		})
	}
	goesOn := func(replica int) {
		from := answered[replica].Load()
		wait.Until(t, "more calls", func() bool { return answered[replica].Load() > from+40 })
	}
	goesOn(0)
	goesOn(1)
	server.Crash()
	goesOn(0)
	_ = replicas[0].Process.Kill()
	goesOn(1)
	server.Resume()
	goesOn(1)
	stop.Store(true)
	load.Wait()

	// Whatever next runs on the killed replica's machine delivers its rows.
	homes[0].Listen()
	for _, h := range homes {
		local := h.DB()
		wait.Until(t, "the outbox to empty", func() bool { return number(t, local, "SELECT count(*) FROM outbox") == 0 })
	}
	db, third := connect(t, url), machine(t, url)
	wait.Until(t, "bob's last rows", func() bool {
		return number(t, db, "SELECT count(*) FROM events WHERE user_name = 'bob' AND event_type = 'tool_response'") == answered[1].Load()
	})
	rows := map[int64]int{}
	for _, e := range gjson.Parse(third.Run("audit", "--json", "-e", "tool_call", "-n", "99999999").Stdout).Array() {
		rows[gjson.Get(e.Get("arguments").String(), "n").Int()]++
	}
	for _, line := range slices.Concat(homes[0].Received("work", "create_item"), homes[1].Received("work", "create_item")) {
		if n := gjson.Get(line, "params.arguments.n").Int(); rows[n] != 1 {
			t.Fatalf("write %d is in the trail %d times", n, rows[n])
		}
	}
	if doubled := number(t, db, "SELECT count(*) - count(DISTINCT (call_id, event_type)) FROM events WHERE call_id <> ''"); doubled != 0 {
		t.Errorf("%d rows are doubled", doubled)
	}
	for _, h := range append(homes, third) {
		if out := h.Run("audit", "--verify"); out.Code != 0 {
			t.Errorf("verify: %+v", out)
		}
	}

	// The survivor's count is exact. The killed one's may lack its last moment.
	sum := func(table, user string) int64 {
		return number(t, db, fmt.Sprintf("SELECT sum(tokens) FROM %s WHERE user_name = '%s'", table, user))
	}
	wait.Until(t, "bob's budget", func() bool { return sum("budget", "bob") == sum("events", "bob") })
	cost := number(t, db, "SELECT max(tokens) FROM events WHERE user_name = 'ada'")
	if budget, trail := sum("budget", "ada"), sum("events", "ada"); budget < trail || budget > trail+callers*cost {
		t.Errorf("ada's budget has %d tokens, and her rows %d", budget, trail)
	}
	report := third.Run("analytics", "--json-output").Stdout
	if got := gjson.Get(report, "token_budget.tokens_used").Int(); got != sum("budget", "ada")+sum("budget", "bob") {
		t.Errorf("a third machine reports %d tokens", got)
	}
}

func testBudget(t *testing.T, url string) {
	const bobsLimit = "daily_limit = 100" // follows his entry
	first, second := machine(t, url, bobsLimit).Listen(), machine(t, url, bobsLimit).Listen()
	small, large := harness.Object{}, harness.Object{"text": strings.Repeat("some words ", 200)}
	_, before := call(second, "bob", "list_items", small)
	_, crossing := call(first, "bob", "list_items", large)
	if err := cmp.Or(before, crossing); err != nil {
		t.Fatal(err)
	}
	wait.Until(t, "the other replica to know", func() bool {
		result, _ := call(second, "bob", "spine_budget", small)
		return gjson.Get(result.Get("content.0.text").String(), "client.tokens_used").Int() > 100
	})
	for _, replica := range []*harness.Listener{second, machine(t, url, bobsLimit).Listen()} {
		if _, err := call(replica, "bob", "list_items", small); err == nil || !strings.Contains(err.Error(), "is used up") {
			t.Errorf("bob got %v", err)
		}
		if _, err := call(replica, "ada", "list_items", small); err != nil {
			t.Errorf("ada got %v", err)
		}
	}
}

func testApproval(t *testing.T, url string) {
	replica := machine(t, url, "[[security.tools]]\npattern = \"create_*\"\nrequire_confirmation = true")
	desk, c := machine(t, url), replica.Serve()
	held := func(name string) (id string) {
		wait.Until(t, "the hold on another machine", func() bool {
			id = gjson.Get(desk.Run("approvals", "--json").Stdout, `#(arguments%"*`+name+`*").id`).String()
			return id != ""
		})
		return id
	}

	c.Call("create_item", harness.Object{"name": "unwanted"})
	if out := desk.Run("deny", held("unwanted")); out.Code != 0 {
		t.Fatalf("deny: %+v", out)
	}

	cockpit, db := desk.Terminal(120, 36), connect(t, url)
	wait.Until(t, "the cockpit to join", func() bool { return number(t, db, "SELECT count(*) FROM board WHERE topic = 'approvers'") == 1 })
	await, _ := c.Begin("create_item", harness.Object{"name": "wanted-item"})
	cockpit.Await("wanted-item")
	cockpit.AwaitArmed()
	cockpit.Press("a")
	if reply := await(); reply.Failed() || len(replica.Received("work", "create_item")) != 1 {
		t.Errorf("got %s; the server has %q", reply, replica.Received("work", "create_item"))
	}
}
