package flow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
)

// table is a Store in memory.
type table struct {
	sync.Mutex
	buckets map[string]map[string][]byte
	err     error
}

func (s *table) PutAll(bucket string, values map[string][]byte) error {
	s.Lock()
	defer s.Unlock()
	if s.buckets[bucket] == nil {
		s.buckets[bucket] = map[string][]byte{}
	}
	maps.Copy(s.buckets[bucket], values)
	maps.DeleteFunc(s.buckets[bucket], func(_ string, value []byte) bool { return value == nil })
	return s.err
}

func (s *table) All(bucket string) (map[string][]byte, error) {
	s.Lock()
	defer s.Unlock()
	return maps.Clone(s.buckets[bucket]), s.err
}

func newTable() *table { return &table{buckets: map[string]map[string][]byte{}} }

// chat is a session with its stage.
type chat struct {
	*Stage
	session *call.Session
}

func newChat(t testing.TB, store Store) chat {
	s := New(Deps{Store: store, Chat: func(*call.Session) Chat { return Chat{Name: "chat", Recalls: KeepFor} }})
	s.Configure(configs.Default())
	t.Cleanup(s.Close)
	return chat{s, calltest.Session(t.Context())}
}

func (c chat) call(tool string, args wire.Object) *call.Call {
	return calltest.Read(calltest.Call(c.session, calltest.Tool(tool, ""), args))
}

func (c chat) get(tool string, args wire.Object, text string) {
	c.Handle(c.session.Context, c.call(tool, args), func(context.Context, *call.Call) *call.Result { return call.Text(text) })
}

func (c chat) holdsFetch(url string) bool {
	return len(c.Holds(c.call("fetch", wire.Object{"url": url}))) > 0
}

func TestALinkIsFreeHoweverAResultWritesIt(t *testing.T) {
	for text, url := range map[string]string{
		"See https://a.example/x.":                              "https://a.example/x",
		"(https://a.example/x), or so":                          "http://A.example/x/",
		"[a](https://a.example/x_(y) \"Title\")":                "https://a.example/x_(y)",
		"**https://a.example/x#part**":                          "https://a.example/x",
		"<a href=\"https://a.example/?a=1&amp;b=2\">":           "https://a.example?a=1&b=2",
		`{"items":"{\"u\":\"https:\\/\\/a.example\\/x\"}"}`:     "https://a.example/x",
		"詳しくは「https://a.example/日本」へ。":                          "https://a.example/%E6%97%A5%E6%9C%AC",
		"url=https://a.example/x\r\n":                           "https://a.example/",
		"- link \"Next\":\n  - /url: ../next":                   "https://blog.example/next",
		"<a href='?page=2'>":                                    "https://blog.example/posts/1?page=2",
		"https://a.example/x,https://b.example/y":               "https://b.example/y",
		"<https://a.example/x|a link as a chat server has it>.": "https://a.example/x",
	} {
		c := newChat(t, newTable())
		c.get("read_note", nil, "")
		c.get("fetch", wire.Object{"url": "https://blog.example/posts/1"}, text)
		if c.holdsFetch(url) || !c.holdsFetch(url+"z") {
			t.Errorf("after %q, %s is held, or a longer URL is not", text, url)
		}
	}
}

func TestAnAnchorIsFreeOnlyWhereThePageCannotReadIt(t *testing.T) {
	c := newChat(t, newTable())
	c.get("read_note", nil, "")
	c.get("fetch", wire.Object{"url": "https://blog.example/"}, "See https://a.example/x/")
	for _, test := range []struct {
		tool, key, value string
		held             bool
	}{
		{"fetch", "url", "https://a.example/x/#part", false},
		{"run_command", "command", "curl https://a.example/x#part", false},
		{"fetch", "url", "https://a.example/x%23notes", true},
		{"run_command", "command", "curl https://a.example/x%23notes", true},
		{"run_command", "command", "xdg-open https://a.example/x#notes", true},
		{"scrape_page", "url", "https://a.example/x#notes", true},
		{"browser_navigate", "url", "https://a.example/x#notes", true},
	} {
		if held := len(c.Holds(c.call(test.tool, wire.Object{test.key: test.value}))) > 0; held != test.held {
			t.Errorf("%s %s: held is %v", test.tool, test.value, held)
		}
	}
}

func TestPatternsCompareParts(t *testing.T) {
	repository := func(text string) call.Destination { d, _ := call.ParseRepository(text); return d }
	url := func(text string) call.Destination { d, _ := call.ParseURL(text); return d }
	for _, test := range []struct {
		pattern string
		to      call.Destination
		want    bool
	}{
		{"*@acme.example", call.Destination{Kind: call.ToAddress, Name: "a@acme.example"}, true},
		{"*@acme.example", call.Destination{Kind: call.ToAddress, Name: "a@b.example@acme.example"}, false},
		{"*@*.acme.example", call.Destination{Kind: call.ToAddress, Name: "a@b.example@c.acme.example"}, false},
		{"*.acme.example", call.Destination{Kind: call.ToAddress, Name: "a@b.acme.example"}, false},
		{"*.acme.example", url("https://a.acme.example.:8443/x"), true},
		{"*.acme.example", repository("b.example/a/x.acme.example"), false},
		{"*.acme.example", call.Destination{Kind: call.ToChannel, Name: "chat/x.acme.example"}, false},
		{"localhost:3000", url("localhost:3001"), false},
		{"https://Acme.example/docs", url("acme.example/docs/a?b"), true},
		{"acme.example/docs/*", url("acme.example/docs/%2e%2e/in"), false},
		{"github.com/acme/*", repository("ssh://git@github.com:22/Acme/shop.git"), true},
		{"github.com/acme/*", url("github.com/other?/acme/x"), false},
		{"github.com", repository("github.com/other/x"), false},
		{"git.acme.example", repository("git@git.acme.example:a/x"), true},
		{"#team-*", call.Destination{Kind: call.ToChannel, Name: "chat/team-blue"}, true},
		{"chat/*", call.ServerDestination("chat"), false},
		{"server:chat", call.ServerDestination("Chat"), true},
	} {
		config := &configs.Config{Flow: configs.Flow{TrustedDestinations: []string{test.pattern}}}
		if isListed(config, test.to, false) != test.want {
			t.Errorf("%s covers %+v: want %v", test.pattern, test.to, test.want)
		}
	}
}

func TestPastItsBoundsASessionAsks(t *testing.T) {
	store, random := newTable(), rand.New(rand.NewPCG(1, 2))
	c := newChat(t, store)
	c.get("read_note", nil, "")
	link := func() string { return fmt.Sprintf("https://h%d.example/%d ", random.Uint32(), random.Uint32()) }
	first, last := link(), ""
	c.get("web_search", nil, first)
	for range 2 * maxDigests {
		last = link()
		c.get("web_search", nil, last)
		if c.holdsFetch(last) {
			t.Fatal("the latest link is held")
		}
	}
	if !c.holdsFetch(first) {
		t.Error("the first link is remembered")
	}
	var written strings.Builder
	for range maxFacts {
		written.WriteString(link())
	}
	echoed := link()
	c.get("web_search", wire.Object{"query": written.String() + echoed}, echoed)
	c.Close()
	if later := newChat(t, store); !later.holdsFetch(echoed) || later.holdsFetch(last) {
		t.Error("a link of the model's own is free, or an earlier one is not")
	}
	if kept := len(store.buckets[chatPrefix+"chat"]); kept > maxFacts+maxDigests+1 {
		t.Errorf("the store has %d values", kept)
	}
}

func TestAHistoryThatCannotBeReadAsks(t *testing.T) {
	store := newTable()
	store.err = errors.New("broken")
	if !newChat(t, store).holdsFetch("https://a.example/") {
		t.Error("it went on")
	}
}

func TestIdleChatsAreDeleted(t *testing.T) {
	store := newTable()
	store.buckets[chatsBucket] = map[string][]byte{"old": []byte("2020-01-01T00:00:00Z")}
	store.buckets[chatPrefix+"old"] = map[string][]byte{"untrusted ": []byte("{}")}
	c := newChat(t, store)
	c.get("read_note", nil, "")
	c.Close()
	if len(store.buckets[chatPrefix+"old"]) > 0 || len(store.buckets[chatsBucket]) != 1 {
		t.Error(store.buckets)
	}
}

func TestCallsMayRunAtOnce(t *testing.T) {
	c := newChat(t, newTable())
	c.get("read_note", nil, "")
	var calls sync.WaitGroup
	for i := range 16 {
		calls.Go(func() {
			link := fmt.Sprintf("https://a.example/%d", i)
			c.get("web_search", nil, link)
			if c.holdsFetch(link) {
				t.Errorf("%s is held", link)
			}
		})
	}
	calls.Wait()
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{`"https://a.example/(x"`, `\\u00`, `](`, `href='`, `a@b.c:`, `'*://`, `\`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if found := namesIn(raw, reading{base: "a.example/b", words: true, prompt: true}); len(found) > 12*len(raw) {
			t.Errorf("%d names in %q", len(found), raw)
		}
	})
}

func BenchmarkAResultOf16KiB(b *testing.B) {
	c := newChat(b, newTable())
	request, result := c.call("read_note", nil), call.Text(strings.Repeat("Some text, with https://a.example/x in it.\n", 380))
	for b.Loop() {
		c.Handle(b.Context(), request, func(context.Context, *call.Call) *call.Result { return result })
	}
}
