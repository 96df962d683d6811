package servers_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
)

// window is a client of the modern revision over HTTP. With no id, all look alike.
type window struct {
	t       *testing.T
	url, id string
}

func (w window) do(method, name string, params object) string {
	w.t.Helper()
	params = harness.Modern(object{"extensions": object{"io.modelcontextprotocol/tasks": object{}}}, params)
	body, _ := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	request, _ := http.NewRequest(http.MethodPost, w.url, bytes.NewReader(body))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Mcp-Protocol-Version": {modern}, "Mcp-Method": {method}, "Mcp-Name": {name}, "Mcp-Session-Id": {w.id},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func (w window) call(tool string, args object) string {
	w.t.Helper()
	return w.do("tools/call", tool, object{"name": tool, "arguments": args})
}

func find(t *testing.T, pattern, text string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no %s in %.1000s", pattern, text)
	}
	return found[1]
}

func TestWindowsThatLookAlikeShareNoResultsOrHolds(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	url := home.Config(home.Mock("mock", mock.Script{}), "[memory]\nmax_result_tokens = 500",
		"[[security.tools]]\npattern = 'reply'\nrequire_confirmation = true").Listen("--no-auth").URL
	a, b := window{t: t, url: url}, window{t: t, url: url}

	a.call("echo", object{"note": "pelican"})
	lacks(t, b.call("spine_recall", object{}), "pelican")
	own, _ := strconv.Atoi(find(t, `id\\":(\d+)`, b.call("fill", object{"bytes": 9000})))
	a.call("fill", object{"bytes": 8000})
	harness.WantIn(t, b.call("spine_recall", object{"id": own, "offset": 8500}), "dull server")
	harness.WantIn(t, b.call("spine_recall", object{"id": own + 1}), "No result with id")

	args := object{"result": object{"content": []object{{"type": "text", "text": "it ran"}}}}
	first, second := find(t, `confirmation_id: (\w+)`, a.call("reply", args)), find(t, `confirmation_id: (\w+)`, b.call("reply", args))
	if first == second {
		t.Fatal("both windows wait for one hold")
	}
	b.call("spine_deny", object{"confirmation_id": second})
	harness.WantIn(t, a.call("spine_confirm", object{"confirmation_id": first}), "waits for the user")

	named := window{t, url, "mine"}
	named.call("echo", object{"note": "heron"})
	harness.WantIn(t, named.call("spine_recall", object{}), "heron")
}

func TestATaskBelongsToItsSession(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	url := home.Config(home.Mock("jobs", mock.Script{Tasks: true})).Listen("--no-auth").URL
	a, b := window{t, url, "a"}, window{t, url, "b"}
	id := find(t, `"taskId":"(\w+)"`, a.call("job", object{"key": "never"}))
	for _, method := range []string{"tasks/get", "tasks/cancel", "tasks/update"} {
		harness.WantIn(t, b.do(method, id, object{"taskId": id}), "has no task")
	}
	harness.WantIn(t, a.do("tasks/get", id, object{"taskId": id}), `"working"`)
}
