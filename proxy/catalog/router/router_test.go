package router

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog/router/embedding"
	"spine/proxy/wire"
	"spine/store"
	"spine/store/event"
)

// TestMain stands in for spine when a router starts the model's process.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "model" {
		if err := embedding.Serve(os.Args[3]); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	os.Exit(m.Run())
}

// rig is a Router in a proxy whose servers echo their arguments.
type rig struct {
	*Router
	config  *configs.Config
	store   *store.Store
	visible []*call.Tool
	session *call.Session
	changes int
	routed  []event.Event
}

func newRig(t testing.TB, tools []*call.Tool, edit func(*configs.Routing)) *rig {
	g := &rig{config: configs.Default(), visible: tools, session: &call.Session{Context: t.Context()}}
	g.config.Spine.AuditDB = filepath.Join(t.TempDir(), "spine.db")
	g.config.Routing.MaxTools, g.config.Routing.EmbeddingModel = 2, "none"
	if edit != nil {
		edit(&g.config.Routing)
	}
	var err error
	g.store, err = store.Open(g.config)
	if err != nil {
		t.Fatal(err)
	}
	g.Router = New(Host{
		Store:   g.store,
		Record:  func(e event.Event) { g.routed = append(g.routed, e) },
		Visible: func(*call.Session) []*call.Tool { return g.visible },
		Resolve: func(_ *call.Session, name string) *call.Tool { return g.resolve(name) },
		Dispatch: func(ctx context.Context, c *call.Call) *call.Result {
			return g.Handle(ctx, c, func(_ context.Context, c *call.Call) *call.Result { return call.Text(string(c.Params)) })
		},
		ListChanged: func(*call.Session) { g.changes++ },
	})
	t.Cleanup(func() { g.Close(); g.store.Close() })
	g.Configure(g.config)
	g.SetCatalog(tools)
	return g
}

func (g *rig) resolve(name string) *call.Tool {
	all := append(g.Tools(), g.visible...)
	if i := slices.IndexFunc(all, func(t *call.Tool) bool { return slices.Contains(t.Names, name) }); i >= 0 {
		return all[i]
	}
	return nil
}

// run calls a meta-tool, and returns its text.
func (g *rig) run(name, args string) (string, bool) {
	c := &call.Call{Kind: call.KindTool, Session: g.session, Tool: g.resolve(name), Args: []byte(args)}
	result := c.Tool.Run(g.session.Context, c)
	return wire.Text(wire.Get(slices.Collect(wire.Elements(wire.Get(result.Body, "content")))[0], "text")), result.OK()
}

func (g *rig) find(task string) string {
	text, _ := g.run("spine_set_context", string(wire.Marshal(wire.Object{"task": task})))
	var names []string
	for _, line := range strings.Split(text, "\n")[1:] {
		names = append(names, wire.Text(wire.Get([]byte(line), "name")))
	}
	return strings.Join(names, " ")
}

func (g *rig) list(fixed bool) (names, index string) {
	listed, meta := g.List(g.session, g.visible, fixed)
	for _, t := range listed {
		names += " " + t.Listed
	}
	return strings.TrimSpace(names), string(meta[0].Definition)
}

func newTool(server string, definition []byte) *call.Tool {
	name := wire.Text(wire.Get(definition, "name"))
	return &call.Tool{Server: server, Name: name, Listed: name, Names: []string{name, server + "__" + name}, Definition: definition}
}

func sampleTools() (tools []*call.Tool) {
	for _, entry := range [][3]string{
		{"files", "read_file", "Read a file from the disk."},
		{"files", "move_file", "Move a file to another directory."},
		{"chat", "postMessage", "Post a message to a channel."},
		{"chat", "search", "Search the messages of a channel."},
		{"mail", "send_letter", "Deliver a parcel."},
		{"mail", "send_package", "Deliver a parcel."},
		{"sky", "forecast", "明日の天気予報を取得します。"},
	} {
		tools = append(tools, newTool(entry[0], wire.Marshal(wire.Object{"name": entry[1], "description": entry[2]})))
	}
	return tools
}

func check[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestKeywordsFindTools(t *testing.T) {
	g := newRig(t, sampleTools(), nil)
	for task, first := range map[string]string{
		"posting messages": "postMessage", "rename a folder": "move_file", "東京の天気": "forecast", "xylophone": "",
		"search for a file to read": "read_file", "use `send_package` to read a file from the disk": "send_package",
	} {
		got, _, _ := strings.Cut(g.find(task), " ")
		check(t, task, got, first)
	}
	check(t, "names alone", g.find("search, files__move_file"), "move_file search")
	check(t, "the trail", g.routed[len(g.routed)-1].Message, "found move_file, search")
}

func TestThresholdDropsWeakMatches(t *testing.T) {
	check(t, "without", newRig(t, sampleTools(), nil).find("read a file"), "read_file move_file")
	check(t, "with", newRig(t, sampleTools(), func(r *configs.Routing) { r.SimilarityThreshold = 0.6 }).find("read a file"), "read_file")
}

func TestRerankFavoursRecentUse(t *testing.T) {
	for rerank, want := range map[bool]string{true: "send_package send_letter", false: "send_letter send_package"} {
		g := newRig(t, sampleTools(), func(r *configs.Routing) { r.Rerank = rerank })
		g.run("spine_call", `{"name":"send_package"}`)
		check(t, fmt.Sprint("rerank ", rerank), g.find("deliver a parcel"), want)
	}
}

func TestListOrderOfPrecedence(t *testing.T) {
	g := newRig(t, sampleTools(), func(r *configs.Routing) { r.MaxTools, r.AlwaysInclude = 3, []string{"sky__*"} })
	earlier, err := store.Open(g.config)
	if err != nil {
		t.Fatal(err)
	}
	earlier.Append(event.Event{Time: time.Now(), Type: event.ToolCall, Server: "mail", Tool: "send_package", Outcome: event.OutcomeOK})
	earlier.Close()
	names, index := g.list(false)
	check(t, "at first", names, "read_file send_package forecast")
	check(t, "the index", strings.Contains(index, `files: move_file\nchat: postMessage search\nmail: send_letter"`), true)

	g.find("messages in a channel")
	g.find("messages in a channel")
	check(t, "notifications", g.changes, 1)
	names, _ = g.list(false)
	check(t, "following", names, "postMessage search forecast")
	names, _ = g.list(true)
	check(t, "fixed", names, "read_file send_package forecast")
}

func TestWhatASessionCannotSeeStaysUnseen(t *testing.T) {
	g := newRig(t, sampleTools(), nil)
	g.visible = g.visible[2:]
	_, index := g.list(false)
	refusal, _ := g.run("spine_call", `{"name":"move_fil"}`)
	if said := index + g.find("read_file") + g.find("move a file") + refusal; strings.Contains(said, "_file") {
		t.Error(said)
	}
}

func TestIndexOfAHugeCatalogIsBounded(t *testing.T) {
	tools := sampleTools()
	for i := range 3000 {
		tools = append(tools, newTool("big", fmt.Appendf(nil, `{"name":"operation_%d"}`, i)))
	}
	_, index := newRig(t, tools, nil).list(true)
	if len(index) > maxIndex+1000 || !strings.Contains(index, "forecast") || !strings.Contains(index, " more)") ||
		len(wire.Text(wire.Get([]byte(index), "description"))) > 2048 {
		t.Errorf("%d bytes: %.500s", len(index), index)
	}
}

func TestCallTakesAnObjectOrItsText(t *testing.T) {
	g := newRig(t, sampleTools(), nil)
	const forwarded = `{"name":"search","arguments":{"n":9007199254740993}}`
	for args, want := range map[string]string{
		forwarded: forwarded,
		`{"name":"search","arguments":" {\n\"n\": 9007199254740993}"}`: forwarded,
		`{"name":"search","arguments":""}`:                             `{"name":"search","arguments":{}}`,
		`{"name":"search","arguments":"{\"n\":1,\"n\":2}"}`:            "duplicate key",
		`{"name":"search","arguments":[1]}`:                            "as an object",
		`{"name":"serch"}`:                                             "The nearest is search.",
		`{"name":"spine_call"}`:                                        "knows no tool",
		`{}`:                                                           "needs the name",
	} {
		if got, ok := g.run("spine_call", args); !strings.Contains(got, want) || ok != (want[0] == '{') {
			t.Errorf("%s: got %s", args, got)
		}
	}
}

func TestMetaToolsFollowTheConfig(t *testing.T) {
	g := newRig(t, sampleTools(), nil)
	for _, test := range []struct{ maxTools, level, want int }{{0, 1, 0}, {0, 2, 1}, {5, 0, 2}} {
		config := *g.config
		config.Routing.MaxTools, config.Minifier.Level = test.maxTools, test.level
		g.Configure(&config)
		check(t, fmt.Sprint(test), len(g.Tools()), test.want)
	}
}

func TestKeywordsServeWithoutTheModel(t *testing.T) {
	t.Setenv("SPINE_HOME", t.TempDir())
	broken := t.TempDir()
	for _, name := range []string{"model.onnx", "tokenizer.json"} {
		if err := os.WriteFile(filepath.Join(broken, name), []byte("not a model"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for folder, cause := range map[string]string{t.TempDir(): "holds no model.onnx", broken: "ONNX"} {
		matches, err := newRig(t, sampleTools(), func(r *configs.Routing) { r.EmbeddingModel = folder }).Search(t.Context(), "post a message")
		if err == nil || !strings.Contains(err.Error(), cause) || matches[0].Tool.Name != "postMessage" {
			t.Errorf("got %v, %v", matches, err)
		}
	}
}
