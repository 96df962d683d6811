package memory

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/query"
	"spine/proxy/tokens"
	"spine/proxy/wire"
	"spine/store/event"
)

func TestMain(m *testing.M) {
	query.RunHelper()
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

type rig struct {
	*Stage
	config  *configs.Config
	session *call.Session
	tools   map[string]*call.Tool
	now     time.Time
	denied  string
}

func newRig(limit int) *rig {
	g := &rig{config: configs.Default(), session: &call.Session{}, now: time.Now(), tools: map[string]*call.Tool{}}
	g.config.Memory.MaxResultTokens = limit
	g.Stage = New(func(_ *call.Session, t *call.Tool) bool { return t.Name != g.denied })
	g.Configure(g.config)
	return g
}

func (g *rig) tool(name string) *call.Tool {
	if g.tools[name] == nil {
		g.tools[name] = &call.Tool{Name: name, Listed: name, Names: []string{name}}
	}
	return g.tools[name]
}

func (g *rig) answer(tool, args string, result *call.Result) *call.Result {
	c := &call.Call{Kind: call.KindTool, Session: g.session, Tool: g.tool(tool), Started: g.now,
		Params: []byte(`{"arguments":` + args + `}`), Args: []byte(`{"added":"by a plugin"}`)}
	return g.Handle(context.Background(), c, func(context.Context, *call.Call) *call.Result { return result })
}

func (g *rig) ask(args string) *call.Result {
	return g.recall.Run(context.Background(), &call.Call{Kind: call.KindTool, Session: g.session, Args: []byte(args), Started: g.now})
}

func textOf(result *call.Result) string {
	d := decode(result.Body)
	return string(d.text[:d.structured])
}

var (
	listedID     = regexp.MustCompile(`(?m)^id (\d+): (\w+)`)
	noticeHandle = regexp.MustCompile(`\{"id".*\}`)
)

// found returns the tools whose results a search lists.
func (g *rig) found(args string) string {
	var tools []string
	for _, match := range listedID.FindAllStringSubmatch(textOf(g.ask(args)), -1) {
		tools = append(tools, match[2])
	}
	return strings.Join(tools, " ")
}

// rest follows a notice's handle through all the pages.
func (g *rig) rest(notice string) (pages []string) {
	for notices := []string{notice}; len(notices) > 0; {
		page := g.ask(noticeHandle.FindString(notices[0]))
		pages, notices = append(pages, textOf(page)), page.Notices
	}
	return pages
}

func ok(body string) *call.Result { return &call.Result{Body: []byte(body), Outcome: event.OutcomeOK} }

func TestSearch(t *testing.T) {
	g := newRig(0)
	g.answer("a", `{"path":"notes.txt"}`, call.Text("Apples and pears"))
	g.answer("b", `{}`, call.Text(strings.Repeat("filler ", 500)+"apples"))
	g.answer("c", `{}`, ok(`{"content":[{"type":"text","text":"caf\u00e9"}],"structuredContent":{"n":"plums"}}`))
	g.answer("failed", `{}`, &call.Result{Body: call.Text("apples").Body, Outcome: event.OutcomeError})
	g.answer("a", `{"path":"notes.txt"}`, call.Text("Apples and pears"))
	for args, want := range map[string]string{
		`{}`: "a c b", `{"last_n":"2"}`: "a c", `{"tool_name":"b"}`: "b", `{"query":"APPLES"}`: "a b", `{"query":"apples filler"}`: "b",
		`{"query":"notes.txt"}`: "a", `{"query":"café"}`: "c", `{"query":"plums"}`: "c", `{"query":"plugin"}`: "",
	} {
		if got := g.found(args); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
	if got := textOf(g.ask(`{"query":"apples","tool_name":"b"}`)); !strings.HasSuffix(got, "filler apples") || len(got) > 600 {
		t.Errorf("the excerpt is %q", got)
	}
	for _, args := range []string{`{"id":7}`, `{"id":"x"}`, `{"last_n":-1}`} {
		if g.ask(args).OK() {
			t.Errorf("%s is accepted", args)
		}
	}
}

func TestWhatIsForgotten(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*rig)
		want   string
	}{
		"max_entries":     {func(g *rig) { g.config.Memory.MaxEntries = 2; g.answer("c", "", call.Text("3")) }, "c b"},
		"ttl_seconds":     {func(g *rig) { g.config.Memory.TTL = 30 }, "b"},
		"the byte cap":    {func(g *rig) { g.answer("c", "", ok(`{"_meta":"`+strings.Repeat("x", maxBytes)+`"}`)) }, "c"},
		"a denied tool":   {func(g *rig) { g.denied = "b" }, "a"},
		"another session": {func(g *rig) { g.session = &call.Session{} }, ""},
	} {
		g := newRig(0)
		g.answer("a", "", call.Text("1"))
		g.now = g.now.Add(time.Minute)
		g.answer("b", "", call.Text("2"))
		test.change(g)
		if g.found(`{}`) != test.want {
			t.Errorf("%s: got %q", name, g.found(`{}`))
		}
	}
}

func TestRecallKeepsBlocksAndNotices(t *testing.T) {
	const body = `{"content":[{"type":"image","data":"AAAA"},{"type":"resource","resource":{"uri":"a:b","text":"hi"}}]}`
	g, flagged := newRig(0), ok(body)
	flagged.Notice("injection")
	g.answer("a", "", flagged).Notice("a later guard's")
	list := g.ask(`{}`)
	whole := g.ask(`{"id":` + listedID.FindStringSubmatch(textOf(list))[1] + `}`)
	if string(whole.Body) != body || fmt.Sprint(whole.Notices) != "[injection]" || !strings.Contains(list.Notices[0], "injection") {
		t.Errorf("got %s with %q, and %q", whole.Body, whole.Notices, list.Notices)
	}
}

func TestPagesGiveBackTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 400).Draw(t, "limit")
		piece := rapid.SampledFrom([]string{"a line of text\n", "日本語", "🎉", `"\`, "Done. ", "x", "\n\n"})
		var blocks [][]byte
		var whole string
		for range rapid.IntRange(1, 3).Draw(t, "blocks") {
			text := strings.Repeat(strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""), 30)
			blocks, whole = append(blocks, call.TextBlock(text)), whole+text
		}
		g := newRig(limit)
		first := g.answer("a", "", ok(`{"content":`+string(wire.Array(blocks...))+`}`))
		pages := []string{textOf(first)}
		if first.Notices != nil {
			pages = append(pages, g.rest(first.Notices[0])...)
		}
		for _, page := range pages {
			if got := tokens.Text([]byte(page)); got > limit+4 {
				t.Fatalf("a page has %d tokens", got)
			}
		}
		if strings.Join(pages, "") != whole {
			t.Fatalf("the pages are %q", pages)
		}
	})
}

func TestATwinIsCutAtTheSameLine(t *testing.T) {
	g, text := newRig(200), wire.Quote(strings.Repeat("one line of a long file\n", 500))
	body := fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"structuredContent":{"content":%[1]s}}`, text)
	g.tool("a").Definition = []byte(`{"outputSchema":{"properties":{"content":{"type":"string"}},"additionalProperties":false}}`)
	first := g.answer("a", "", ok(body))
	if !strings.HasSuffix(textOf(first), "file\n") || !wire.TextIs(wire.Get(first.Body, "structuredContent", "content"), textOf(first)) ||
		len(first.Notices) != 1 || first.Uncut == nil || !wire.TextIs(text, textOf(first)+strings.Join(g.rest(first.Notices[0]), "")) {
		t.Errorf("got %s with %q", first.Body, first.Notices)
	}

	g.config.Minifier.Level = 0 // the schema now has no room for a notice
	if got := g.answer("a", "", ok(body)); !bytes.Equal(wire.Get(got.Body, "structuredContent", "content"), text) {
		t.Error("structured content was cut without a word")
	}
}

func TestStructuredPagesStayValid(t *testing.T) {
	long := `"` + strings.Repeat("word ", 600) + `end"`
	rows := `[` + strings.Repeat(`{"id":1,"note":"some words"},`, 300) + `{"id":2}]`
	var keys []string
	for i := range 500 {
		keys = append(keys, fmt.Sprintf(`"key%d":%[1]d`, i))
	}
	for _, test := range []struct {
		schema, structured string
		keeps              string // or "" if nothing can be cut
	}{
		{`{}`, `{"rows":` + rows + `,"text":` + long + `,"next":"abc"}`, `"next":"abc"`},
		{`{"properties":{"rows":{"$ref":"#/$defs/r"}},"$defs":{"r":{"minItems":12,"items":{"required":["id"]}}}}`, `{"rows":` + rows + `}`, `"id":1`},
		{`{"required":["key499"]}`, `{` + strings.Join(keys, ",") + `}`, `"key499"`},
		{`{"properties":{"text":{"anyOf":[{"pattern":"end$"},{"type":"null"}]}}}`, `{"text":` + long + `}`, ""},
		{`{"additionalProperties":{"contains":{"const":{"id":2}}}}`, `{"rows":` + rows + `}`, ""},
	} {
		g := newRig(300)
		g.tool("a").Definition = []byte(`{"outputSchema":` + test.schema + `}`)
		first := g.answer("a", "", ok(`{"content":[],"structuredContent":`+test.structured+`}`))
		short := wire.Get(first.Body, "structuredContent")

		schema, _ := jsonschema.UnmarshalJSON(strings.NewReader(test.schema))
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(short))
		compiler := jsonschema.NewCompiler()
		_ = compiler.AddResource("urn:output", schema)
		if err := compiler.MustCompile("urn:output").Validate(value); err != nil {
			t.Errorf("%s: %v", test.schema, err)
		}
		if test.keeps != "" && (tokens.Text(short) > 300 || !bytes.Contains(short, []byte(test.keeps)) || strings.Join(g.rest(first.Notices[0]), "") != test.structured) {
			t.Errorf("%s: got %s", test.schema, short)
		}
	}
}

func BenchmarkRemember(b *testing.B) {
	g := newRig(0)
	results := make([]*call.Result, 100)
	for i := range results {
		results[i] = call.Text(strings.Repeat(fmt.Sprintf("%4d", i), 4096))
	}
	c, i := &call.Call{Kind: call.KindTool, Session: g.session, Tool: g.tool("a"), Started: g.now}, 0
	next := func(context.Context, *call.Call) *call.Result { i++; return results[i%len(results)] }
	b.ReportAllocs()
	for b.Loop() {
		g.Handle(b.Context(), c, next)
	}
}

func BenchmarkRowsOf10MiB(b *testing.B) {
	var rows []string
	for i := range 62_000 {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"title":"Round the total of order %[1]d","open":%v,"labels":["bug","billing"],`+
			`"author":{"login":"user%[1]d","id":%[1]d},"created":"2027-01-02T10:00:00Z"}`, i, i%3 == 0))
	}
	g, body := newRig(10_000), call.Text("["+strings.Join(rows, ",")+"]").Body
	b.Run("outline", func(b *testing.B) {
		for b.Loop() {
			g.session = &call.Session{}
			g.answer("rows", "{}", &call.Result{Body: body, Outcome: event.OutcomeOK})
		}
	})
	b.Run("jq", func(b *testing.B) {
		for b.Loop() {
			if got := textOf(g.ask(`{"jq":"length"}`)); got != "62000" {
				b.Fatal(got)
			}
		}
	})
}
