package tokens

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tiktoken-go/tokenizer/codec"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

// question is a pointed one about a large result.
type question struct {
	tool        string
	args, query object
	answer      string
}

func run(t *testing.T, input string, command ...string) {
	program := exec.Command(need.Program(t, command[0]), command[1:]...)
	program.Stdin = strings.NewReader(input)
	if output, err := program.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v: %s", command, err, output)
	}
}

// fileResults fills a folder, and returns questions for the filesystem server.
func fileResults(t *testing.T, h *harness.Home, folder string) []question {
	for i := range 2000 {
		h.Write(filepath.Join(folder, "src", fmt.Sprint("module", i%40), fmt.Sprintf("handler_%d.go", i)), "")
	}
	lock, err := os.ReadFile(need.Peer(t, "popular/node/package-lock.json"))
	if err != nil {
		t.Fatal(err)
	}
	return []question{
		{"directory_tree", object{"path": filepath.Join(folder, "src")}, object{"jq": `.[] | select(any(.children[]; .name == "handler_1234.go")).name`}, "module34"},
		{"read_text_file", object{"path": h.Write(filepath.Join(folder, "package-lock.json"), string(lock))}, object{"jq": `.packages["node_modules/tavily-mcp"].version`}, "0.2.22"},
		{"read_text_file", object{"path": h.Write(filepath.Join(folder, "part.txt"), string(lock[:38_000]))}, nil, ""}, // Claude Code would show it whole
	}
}

// otherResults makes a repository, a database and a site, and returns their real servers, and questions for them.
func otherResults(t *testing.T, folder string) (servers map[string][]string, questions []question) {
	var commits, page strings.Builder
	for i := range 2000 {
		message := fmt.Sprintf("Round the total of order %d", i)
		fmt.Fprintf(&commits, "commit refs/heads/main\ncommitter Tester <tester@example.com> %d +0000\ndata %d\n%s\n", 1_700_000_000+i*3600, len(message), message)
		fmt.Fprintf(&page, `<li><a href="/items/%d">Lamp %[1]d</a></li>`, i)
	}
	run(t, "", "git", "init", "-q", "-b", "main", folder)
	run(t, commits.String(), "git", "-C", folder, "fast-import", "--quiet")
	database := filepath.Join(folder, "shop.db")
	run(t, `CREATE TABLE orders AS SELECT value AS id, 'customer ' || (value % 97) AS customer, value * 7 % 1000 AS total FROM generate_series(1, 5000)`, "sqlite3", database)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><ul>", page.String()) }))
	t.Cleanup(site.Close)
	servers = map[string][]string{
		"git":    {need.Peer(t, "popular/python/bin/mcp-server-git")},
		"sqlite": {need.Peer(t, "python-old/bin/mcp-server-sqlite"), "--db-path", database},
		"browser": {need.Peer(t, "popular/node/node_modules/.bin/playwright-mcp"),
			"--headless", "--isolated", "--no-sandbox", "--executable-path", need.Program(t, "chromium"), "--output-dir", filepath.Join(folder, "shots")},
	}
	return servers, []question{
		{"git_log", object{"repo_path": folder, "max_count": 2000}, object{"grep": `order 1234\b`, "context": 3}, "2024-01-05"},
		{"read_query", object{"query": "SELECT * FROM orders"}, object{"jq": `map(select(.customer == "customer 5").total) | max`}, "985"},
		{"browser_navigate", object{"url": site.URL}, nil, ""},
		{"browser_snapshot", object{}, object{"grep": `"Lamp 1234"`, "context": 1}, "/items/1234"},
	}
}

var o200k = sync.OnceValue(codec.NewO200kBase)

func count(t *testing.T, text string) int {
	n, err := o200k().Count(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// contextOf counts what a request puts before the model: the tools' definitions, and the chat's
// strings, less the ids that only frame them.
func contextOf(t *testing.T, r agent.Request) int {
	var text strings.Builder
	for _, tool := range r.Tools {
		text.WriteString(tool.Definition)
	}
	var walk func(key, value gjson.Result) bool
	walk = func(key, value gjson.Result) bool {
		switch {
		case key.Str == "tools" || key.Str == "id" || strings.HasSuffix(key.Str, "_id") || key.Str == "thoughtSignature":
		case value.IsObject() || value.IsArray():
			value.ForEach(walk)
		default:
			text.WriteString(value.String() + "\n")
		}
		return true
	}
	for _, chat := range []string{"messages", "input", "contents"} {
		gjson.Get(r.Body, chat).ForEach(walk)
	}
	return count(t, text.String())
}

func last(chat *agent.Chat) agent.Request { return chat.Requests()[len(chat.Requests())-1] }

// steps returns the calls that put questions.
func steps(questions []question) (all []question) {
	for _, q := range questions {
		all = append(all, q)
		if q.query != nil {
			all = append(all, question{tool: "spine_recall", args: q.query})
		}
	}
	return all
}

// checkAnswers checks the answer to each question, and its cost. result gives that of a step.
func checkAnswers(t *testing.T, questions []question, result func(step int) string) {
	for step, q := range steps(questions) {
		if q.query == nil {
			continue
		}
		outline, answer := result(step), result(step+1)
		size := regexp.MustCompile(`of (\d+) bytes`).FindStringSubmatch(outline)
		if size == nil || !strings.Contains(answer, q.answer) {
			t.Errorf("%s:\n%.2000s\n%.2000s", q.tool, outline, answer)
			continue
		}
		asked, _ := json.Marshal(q.query)
		spent := count(t, outline+string(asked)+answer)
		t.Logf("%s: %d tokens for a result of %s bytes", q.tool, spent, size[1])
		if least := int(gjson.Parse(size[1]).Int()) / 8; spent*20 > least { // no result here has fewer tokens
			t.Errorf("%s: %d tokens in\n%s\n%s", q.tool, spent, outline, answer)
		}
	}
}

func TestAPointedQuestionCostsATwentiethOfItsResult(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	servers, questions := otherResults(t, filepath.Join(h.Files, "project"))
	config := []string{"[memory]\nmax_result_tokens = 10000"}
	for name, command := range servers {
		config = append(config, harness.Server(name, command[0], command[1:]...))
	}
	c := h.Config(config...).Serve()
	var results []string
	for _, q := range steps(questions) {
		results = append(results, c.AwaitTool(q.tool).Call(q.tool, q.args).Text())
	}
	checkAnswers(t, questions, func(step int) string { return results[step] })
}

func play(a *agent.Agent, questions []question) *agent.Chat {
	var script []agent.Step
	for _, q := range questions {
		script = append(script, agent.Call(q.tool, q.args))
	}
	return a.Run(script...)
}

func TestTheSavingThatIsShownIsReal(t *testing.T) {
	t.Parallel()
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		t.Parallel()
		questions := fileResults(t, a.Home, a.Project)
		a.Add("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project)
		if a.Client == agent.ClaudeCode {
			a.Flags, a.Env = append(a.Flags, "mcp__files"), append(a.Env, "MCP_CONNECTION_NONBLOCKING=false", "MCP_CONNECT_TIMEOUT_MS=60000")
		}
		direct := play(a, questions)
		a.Setup("--no-hooks")
		through := play(a, steps(questions))
		checkAnswers(t, questions, func(step int) string { return through.Result(step).Text })
		measured := float64(contextOf(t, last(direct)) - contextOf(t, last(through)))
		shown := gjson.Get(a.Home.Run("analytics", "--json-output").Stdout, "tokens_saved").Float()
		t.Logf("saved: %.0f measured, %.0f shown", measured, shown)
		if math.Abs(shown-measured) > 0.15*measured {
			t.Error("the two differ by more than 15%")
		}
	})
}

func TestAPagedFileIsNeverWrittenBackShort(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	whole := strings.Repeat("a line of a long file\n", 2000)
	path := h.Write("long.txt", whole)
	h.Config("[memory]\nmax_result_tokens = 4000", h.Mock("files", mock.Script{}))
	write := func(c *harness.Client) harness.Reply {
		return c.Call("write_file", object{"path": path, "content": "a line of a long file\n"})
	}
	c := h.Serve().AwaitTool("read_file")
	c.Call("read_file", object{"path": path})
	mustHold(t, c.Call("spine_recall", object{"grep": "line"}), "which has 2000 matches", true)
	mustHold(t, write(c), "only part of", true)
	c.Close()

	c = h.Serve().AwaitTool("read_file")
	mustHold(t, write(c), "spine refused", true)
	page := c.Call("read_file", object{"path": path})
	for next := nextPage.FindString(page.Text()); next != ""; next = nextPage.FindString(page.Text()) {
		mustHold(t, write(c), "only part of", true)
		page = c.Call("spine_recall", json.RawMessage(next))
	}
	if reply := write(c); reply.Failed() {
		t.Error(reply)
	}
}

var nextPage = regexp.MustCompile(`\{"id":\d+,"offset":\d+\}`)

func TestEachClientHasItsOwnSettings(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	const settings = "max_tools = 2\nminifier_level = 3\nmax_result_tokens = 200\n"
	servers, path := office(h)+h.Mock("files", mock.Script{}), h.Write("long.txt", strings.Repeat("a line of a long file\n", 200))
	check := func(c *harness.Client, own bool) {
		t.Helper()
		list := c.Do("tools/list", nil)
		mustHold(t, list, "spine_call", own)
		mustHold(t, list, "Read a note from the notebook.", !own)
		mustHold(t, c.Call("read_file", object{"path": path}), "200 lines", own)
	}
	h.Config("routing.embedding_model = 'none'\n[[clients]]\nname = 'codex'\n"+settings, servers)
	for _, client := range []string{"codex", "gemini"} {
		check(harness.Connect(t, h.Command("serve", "--client", client)).Initialize("2025-11-25", nil), client == "codex")
	}
}
