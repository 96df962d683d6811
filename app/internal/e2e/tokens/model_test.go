package tokens

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// rainy shares no word with get_forecast, which it asks for.
const rainy = "will it rain tomorrow"

// realModel installs the model with the test peers, and returns its folder.
func realModel(t *testing.T) string {
	h, home := harness.NewHome(t), filepath.Join(need.Peer(t, "."), "model")
	h.Env = append(h.Env, "SPINE_HOME="+home)
	if out := h.Run("model", "install"); out.Code != 0 {
		need.Missing(t, "the embedding model: "+out.Stderr)
	}
	return filepath.Join(home, "cache", "models", "all-MiniLM-L6-v2")
}

// mirror serves a folder in place of the model hub, and counts the requests.
func mirror(t *testing.T, h *harness.Home, folder string) *atomic.Int32 {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.ServeFile(w, r, filepath.Join(folder, filepath.Base(r.URL.Path)))
	}))
	t.Cleanup(server.Close)
	h.Env = append(h.Env, "HF_ENDPOINT="+server.URL)
	return &requests
}

// embedders returns the nice value of each model process that runs from a folder.
func embedders(t *testing.T, folder string) (nice []string) {
	table, _ := exec.Command(need.Program(t, "ps"), "-axww", "-o", "nice=,args=").Output()
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, "model embed "+folder) {
			nice = append(nice, strings.Fields(line)[0])
		}
	}
	return nice
}

func TestTheModelFindsToolsByMeaning(t *testing.T) {
	t.Parallel()
	h, folder := harness.NewHome(t), realModel(t)
	requests := mirror(t, h, folder)
	h.Config("[routing]\nmax_tools = 1", office(h))

	// The race detector would make the model ten times slower.
	spine := func(args ...string) *exec.Cmd {
		command := h.Command(args...)
		command.Path = harness.Build(t, "plain/spine", ".")
		return command
	}
	var c *harness.Client
	for range 2 {
		c = harness.Connect(t, spine("serve")).Initialize("2025-11-25", object{})
		c.Tools()
	}
	wait.Until(t, "a match by meaning", func() bool {
		return strings.Contains(c.Call("spine_set_context", object{"task": rainy}).Text(), "\n"+`{"description":"Get the weather`)
	})
	if nice := embedders(t, h.Dir); !slices.ContainsFunc(nice, func(n string) bool { return n != "0" }) || requests.Load() != 2 {
		t.Errorf("the model runs at %v after %d requests", nice, requests.Load())
	}
	if err := c.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait.Until(t, "the killed proxy's model, and the idle one, to exit", func() bool { return len(embedders(t, h.Dir)) == 0 })

	h.Config(fmt.Sprintf("[routing]\nembedding_model = %q", folder), office(h))
	out, err := spine("tools", "--search", "how many euros is ten dollars", "--json").Output()
	if best := gjson.GetBytes(out, "0"); best.Get("name").Str != "convert_currency" || best.Get("server").Str != "office" || best.Get("score").Num <= 0 {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestKeywordsServeWhenTheDownloadFails(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	requests := mirror(t, h, t.TempDir())
	off := h.Config("[minifier]\nlevel = 2", office(h)).Serve()
	mustHold(t, off.Call("spine_set_context", object{"task": "weather"}), "get_forecast", true)
	off.Close()
	if requests.Load() != 0 {
		t.Error("the model is asked for although routing is off")
	}

	c := h.Config("[routing]\nmax_tools = 1", office(h)).Serve()
	c.Tools()
	wait.Until(t, "the warning", func() bool { return strings.Contains(c.Stderr(), "status 404") })
	mustHold(t, c.Call("spine_set_context", object{"task": "weather"}), "get_forecast", true)
	if out := h.Run("tools", "--search", "weather"); out.Code != 0 || !strings.Contains(out.Stdout, "get_forecast") {
		t.Errorf("got %+v", out)
	}
	if out := h.Run("model", "install"); out.Code != 1 || !strings.Contains(out.Stderr, "status 404") {
		t.Errorf("got %+v", out)
	}
}
