package secrets

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/store/event"
)

var (
	token       = "ghp_" + strings.Repeat("a1B2c3", 6)
	key         = "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("aB3+", 16)+"\n", 3) + "-----END PRIVATE KEY-----"
	placeholder = regexp.MustCompile(scan.PlaceholderPrefix + `\w{7}`)
)

// bench is a stage and a session.
type bench struct {
	*Stage
	session *call.Session
}

func newBench() bench {
	b := bench{New(scan.New()), new(call.Session)}
	b.Configure(configs.Default())
	return b
}

// call makes a call to "server/tool", which reads if its name says so.
func (b bench) call(name string, args wire.Object, paths ...string) *call.Call {
	server, name, _ := strings.Cut(name, "/")
	tool := &call.Tool{Server: server, Name: name, Effect: call.Write}
	if call.AnyAmong(call.Words(name), " read get list search ") {
		tool.Effect = call.Read
	}
	return &call.Call{Kind: call.KindTool, Session: b.session, Tool: tool, Args: wire.Marshal(args), Access: calltest.Uses(paths...)}
}

func (b bench) answer(c *call.Call, result *call.Result) *call.Result {
	return b.Handle(context.Background(), c, func(context.Context, *call.Call) *call.Result { return result })
}

// read returns what the model sees of a text.
func (b bench) read(c *call.Call, text string) string {
	for block := range wire.Elements(wire.Get(b.answer(c, call.Text(text)).Body, "content")) {
		return wire.Text(wire.Get(block, "text"))
	}
	return ""
}

// send returns the call as the server sees it, or nil, and the result.
func (b bench) send(c *call.Call) (received *call.Call, result *call.Result) {
	result = b.Handle(context.Background(), c, func(_ context.Context, c *call.Call) *call.Result {
		received = new(*c)
		return call.Text("done")
	})
	return received, result
}

func file(t interface{ Fatal(...any) }, folder, name, content string) string {
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMaskThenRestoreGivesBackTheInput(t *testing.T) {
	path, scanner := file(t, t.TempDir(), "settings", ""), scan.New()
	piece := rapid.OneOf(rapid.StringN(0, 8, -1), rapid.SampledFrom([]string{
		token, key, " ", "\n", "\r\n", `"`, `\`, `password="a\b1c2"`, "DB_PASSWORD=hunter22", "hunter22", "mysql://u:p4ss@h", scan.NewPlaceholder(), `{"k":"`, `"}`,
	}))
	rapid.Check(t, func(t *rapid.T) {
		b := bench{New(scanner), new(call.Session)}
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		for range rapid.IntRange(0, 2).Draw(t, "nesting") {
			text = string(wire.Marshal(wire.Object{"text": text}))
		}
		masked := b.read(b.call("fs/read_file", nil, path), text)
		write := b.call("fs/write_file", wire.Object{"content": masked}, path)
		received, result := b.send(write)
		if received == nil || b.Holds(write) != nil {
			t.Fatalf("the write of %q is held or refused: %s", masked, result.Body)
		} else if got := wire.Text(wire.Get(received.Args, "content")); got != text {
			t.Fatalf("%q came back as %q, by way of %q", text, got, masked)
		}
		if wire.Text(wire.Get(write.Args, "content")) != masked {
			t.Fatalf("outer stages see %s", write.Args)
		}
	})
}

func TestWhereAPlaceholderMayGo(t *testing.T) {
	folder := t.TempDir()
	a, other := file(t, folder, "a", token), file(t, folder, "b", "nothing")
	type request struct {
		tool  string
		args  wire.Object
		paths []string
	}
	readA := request{"fs/read_file", wire.Object{"path": a}, []string{a}}
	readBoth := request{"fs/read_multiple_files", nil, []string{a, other}}
	search := request{"fs/search", nil, []string{folder}}
	get := request{"gh/get_file_contents", wire.Object{"owner": "o", "repo": "r", "path": "p", "branch": "main"}, nil}
	content := wire.Object{"content": "$"}
	for name, c := range map[string]struct {
		read, write request
		held        bool
	}{
		"the same file":            {readA, request{"fs/write_file", content, []string{a}}, false},
		"an edit":                  {readA, request{"fs/edit_file", wire.Object{"edits": []any{wire.Object{"oldText": "$", "newText": "x $"}}}, []string{a}}, false},
		"another file":             {readA, request{"fs/write_file", content, []string{other}}, true},
		"the file and another":     {readA, request{"fs/write_files", content, []string{a, other}}, true},
		"another server":           {readA, request{"chat/write_file", content, []string{a}}, true},
		"an upload of the file":    {readA, request{"fs/upload_file", content, []string{a}}, true},
		"a search in the file":     {readA, request{"fs/search_file", wire.Object{"text": "$"}, []string{a}}, true},
		"the name of an argument":  {readA, request{"fs/write_file", wire.Object{"$": 1}, []string{a}}, true},
		"its own of several files": {readBoth, request{"fs/write_file", content, []string{a}}, false},
		"another of several files": {readBoth, request{"fs/write_file", content, []string{other}}, true},
		"a file that a search hit": {search, request{"fs/write_file", content, []string{a}}, false},
		"the searched folder":      {search, request{"fs/save_snapshot", content, []string{folder}}, true},
		"the same remote file":     {get, request{"gh/create_or_update_file", wire.Object{"owner": "o", "repo": "r", "path": "p", "content": "$", "message": "m", "sha": "1"}, nil}, false},
		"a push of that file":      {get, request{"gh/push_files", wire.Object{"owner": "o", "repo": "r", "files": []any{wire.Object{"path": "p", "content": "$"}}}, nil}, false},
		"a push of two files":      {get, request{"gh/push_files", wire.Object{"owner": "o", "repo": "r", "files": []any{wire.Object{"path": "p"}, wire.Object{"path": "q", "content": "$"}}}, nil}, true},
		"its commit message":       {get, request{"gh/create_or_update_file", wire.Object{"owner": "o", "repo": "r", "path": "p", "message": "$"}, nil}, true},
		"another repository":       {get, request{"gh/create_or_update_file", wire.Object{"owner": "x", "repo": "r", "path": "p", "content": "$"}, nil}, true},
		"an issue":                 {get, request{"gh/create_issue", wire.Object{"owner": "o", "repo": "r", "path": "p", "body": "$"}, nil}, true},
		"an issue's update":        {get, request{"gh/update_issue", wire.Object{"owner": "o", "repo": "r", "path": "p", "issue_number": 1, "body": "$"}, nil}, true},
		"a call that names none":   {request{"s/get_env", nil, nil}, request{"s/set_env", content, nil}, true},
		"a place, not a thing":     {request{"s/get_history", wire.Object{"channel_id": "c"}, nil}, request{"s/set_topic", wire.Object{"channel_id": "c", "text": "$"}, nil}, true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench()
			masked := b.read(b.call(c.read.tool, c.read.args, c.read.paths...), token)
			write := b.call(c.write.tool, c.write.args, c.write.paths...)
			write.Args = []byte(strings.ReplaceAll(string(write.Args), "$", masked))
			holds := b.Holds(write)
			if received, _ := b.send(write); len(holds) > 0 != c.held || (received == nil) != c.held {
				t.Fatalf("holds are %v, and the server got %v", holds, received)
			}
			for _, hold := range holds {
				if !strings.Contains(hold.Reason, masked+" (GitHub token") || !strings.Contains(hold.Reason, "would go to "+write.Tool.Name) {
					t.Errorf("the reason is %q", hold.Reason)
				}
			}
			write.NeedsApproval = true
			if received, _ := b.send(write); received == nil || !strings.Contains(string(received.Args), token) {
				t.Errorf("once approved, the server got %v", received)
			}
		})
	}
}

func TestAMovedFileTakesItsSecretsAlong(t *testing.T) {
	b, folder := newBench(), t.TempDir()
	old, copied, other := file(t, folder, "old", token), file(t, folder, "new", token), file(t, folder, "other", "")
	content := wire.Object{"content": b.read(b.call("fs/read_file", nil, old), token)}
	isHeld := func(path string) bool { return b.Holds(b.call("fs/write_file", content, path)) != nil }
	if !isHeld(copied) || os.Remove(old) != nil || isHeld(copied) || !isHeld(other) {
		t.Error("only the file that has taken the place of the one that was read may get its secret")
	}
}

func TestManySecretsMakeOneShortReason(t *testing.T) {
	b := newBench()
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "DB_PASSWORD=hunter%06d\n", i)
	}
	holds := b.Holds(b.call("s/create_issue", wire.Object{"body": b.read(b.call("s/get_env", nil), text.String())}))
	if len(holds) != 1 || !strings.Contains(holds[0].Reason, "and 90 more, from get_env on s, would go to create_issue") {
		t.Error(holds)
	}
}

func TestAnUndeclaredArgumentNamesNoOrigin(t *testing.T) {
	b, path := newBench(), file(t, t.TempDir(), "a", token)
	write := b.call("fs/update_status", wire.Object{"path": path, "text": b.read(b.call("fs/read_file", nil, path), token)}, path)
	write.Tool.Definition = []byte(`{"inputSchema":{"properties":{"text":{}}}}`)
	if b.Holds(write) == nil {
		t.Error("a path that the tool ignores passed for the destination")
	}
}

func TestATokenGoesBackToTheServerThatIssuedIt(t *testing.T) {
	type request struct {
		tool string
		args wire.Object
	}
	login, atHost := request{"api/login", nil}, request{"web/request", wire.Object{"url": "https://a.test/login"}}
	for name, c := range map[string]struct {
		first, then request
		held        bool
	}{
		"its next tool":         {login, request{"api/create_order", wire.Object{"token": "$"}}, false},
		"under another name":    {login, request{"api/list_orders", wire.Object{"auth": wire.Object{"accessToken": "$"}}}, false},
		"the same host":         {atHost, request{"web/request", wire.Object{"url": "https://a.test/me", "headers": wire.Object{"Authorization": "Bearer $"}}}, false},
		"another host":          {atHost, request{"web/request", wire.Object{"url": "https://b.test/", "token": "$"}}, true},
		"another server":        {login, request{"chat/list_orders", wire.Object{"token": "$"}}, true},
		"as content":            {login, request{"api/post_message", wire.Object{"text": "$"}}, true},
		"one that a file holds": {request{"api/get_file", wire.Object{"path": "a"}}, request{"api/create_hook", wire.Object{"token": "$"}}, true},
	} {
		b := newBench()
		stand := placeholder.FindString(b.read(b.call(c.first.tool, c.first.args), `{"token":"`+token+`"}`))
		next := b.call(c.then.tool, c.then.args)
		next.Args = []byte(strings.ReplaceAll(string(next.Args), "$", stand))
		if received, result := b.send(next); (received == nil) != c.held || !c.held && !strings.Contains(string(received.Args), token) {
			t.Errorf("%s: got %s", name, result.Body)
		}
	}
}

func TestBase64IsMaskedAndRestoredInside(t *testing.T) {
	b, thing := newBench(), wire.Object{"path": "app.conf"}
	content := base64.StdEncoding.EncodeToString([]byte("host=db.example.test\nport=5432\npassword=hunter22\n"))
	masked := wire.Text(wire.Get([]byte(b.read(b.call("gh/get_file", thing), `{"content":"`+content+`"}`)), "content"))
	if seen, _ := base64.StdEncoding.DecodeString(masked); placeholder.ReplaceAllString(string(seen), "#") != "host=db.example.test\nport=5432\npassword=#\n" {
		t.Fatalf("the model sees %q", seen)
	}
	thing["content"] = masked
	if received, result := b.send(b.call("gh/put_file", thing)); received == nil || wire.Text(wire.Get(received.Args, "content")) != content {
		t.Errorf("the server got %v, and gave %s", received, result.Body)
	}
}

func TestResources(t *testing.T) {
	b := newBench()
	read := b.call("s/read", nil)
	read.Kind, read.Target = call.KindResource, "notes://1"
	masked := b.read(read, token)
	if holds := b.Holds(b.call("s/update_note", wire.Object{"uri": "notes://1", "text": masked})); holds != nil {
		t.Errorf("a write to the resource is held: %v", holds)
	}
	read.Target, read.NeedsApproval = "web://a?"+masked, true
	if received, _ := b.send(read); b.Holds(read) == nil || received.Target != "web://a?"+token {
		t.Errorf("a URI with a placeholder is not held, or becomes %s", received.Target)
	}
}

func TestWhatNoApprovalAllows(t *testing.T) {
	b := newBench()
	masked := b.read(b.call("fs/read_file", nil), token)
	escaped := b.call("fs/write_file", nil)
	escaped.Args = []byte(`{"content":"\u0053` + scan.NewPlaceholder()[1:] + `"}`)
	for c, advice := range map[*call.Call]string{
		b.call("fs/write_file", wire.Object{"content": scan.NewPlaceholder()}):                  "again",
		b.call("fs/write_file", wire.Object{"content": masked[:len(masked)-2]}):                 "again",
		bench{b.Stage, new(call.Session)}.call("fs/write_file", wire.Object{"content": masked}): "again",
		b.call("fs/read_file", wire.Object{"path": masked}, "/a/"+masked):                       "part of a path",
		escaped: "again",
	} {
		c.NeedsApproval = true
		if received, result := b.send(c); received != nil || b.Holds(c) != nil || result.Outcome != event.OutcomeRefused || !strings.Contains(string(result.Body), advice) {
			t.Errorf("%s gives %s", c.Args, result.Body)
		}
	}
}

func TestEscapesFollowASecret(t *testing.T) {
	asJSON := func(text string) string { return string(wire.Marshal(wire.Object{"key": text})) }
	for name, c := range map[string]struct{ read, write, want string }{
		"out of JSON":     {asJSON(key), "$\n", key + "\n"},
		"into JSON":       {key, asJSON("$"), asJSON(key)},
		"a line of JSON":  {asJSON(key), `"key": "$",`, `"key": ` + string(wire.Quote(key)) + ","},
		"one level of it": {asJSON(asJSON(key)), asJSON("$"), asJSON(key)},
	} {
		b, thing := newBench(), wire.Object{"id": "1"}
		thing["text"] = strings.ReplaceAll(c.write, "$", placeholder.FindString(b.read(b.call("s/get_note", thing), c.read)))
		if received, _ := b.send(b.call("s/put_note", thing)); received == nil || wire.Text(wire.Get(received.Args, "text")) != c.want {
			t.Errorf("%s: the server got %s", name, received.Args)
		}
	}
}

func TestPlaceholdersAreStableForOneSession(t *testing.T) {
	b := newBench()
	seen := make([]string, 8)
	var group sync.WaitGroup
	for i := range seen {
		group.Go(func() { seen[i] = b.read(b.call("s/read", nil), token) })
	}
	group.Wait()
	if strings.Count(strings.Join(seen, " "), seen[0]) != len(seen) || !placeholder.MatchString(seen[0]) {
		t.Errorf("got %q", seen)
	}
	if other := (bench{b.Stage, new(call.Session)}); other.read(other.call("s/read", nil), token) == seen[0] {
		t.Error("two sessions share a placeholder")
	}
	again := b.call("s/read", nil)
	b.read(again, token)
	if len(again.Notes) != 1 || again.Notes[0].Event != "" {
		t.Errorf("a second sight should be noted without an alert: %+v", again.Notes)
	}
}

func TestASecretStaysMaskedWithoutItsName(t *testing.T) {
	b := newBench()
	for _, text := range []string{"x = hunter22\nDB_PASSWORD=hunter22", "renamed = hunter22", key, key[28:93]} {
		if got := b.read(b.call("s/read", nil), text); strings.Contains(got, "hunter22") || strings.Contains(got, "aB3+") {
			t.Errorf("got %q", got)
		}
	}
}

func TestAPasswordThatIsANameIsMaskedOnlyAsAPassword(t *testing.T) {
	b := newBench()
	got := b.read(b.call("s/read", nil), "DB_PASSWORD=web_shop\ncd web_shop")
	got = placeholder.ReplaceAllString(got, "#")
	if got != "DB_PASSWORD=#\ncd web_shop" {
		t.Errorf("got %q", got)
	}
}

func TestStructuredContentAndErrors(t *testing.T) {
	b := newBench()
	c := b.call("s/read", nil)
	c.Tool.Definition = []byte(`{"outputSchema":{"properties":{"password":{"enum":["set1","unset"]}}}}`)
	body := b.answer(c, &call.Result{Body: []byte(`{"structuredContent":{"n":9007199254740993,"password":"set1","db":{"password":"hunter22"}}}`)}).Body
	if got := placeholder.ReplaceAllString(string(body), "#"); got != `{"structuredContent":{"n":9007199254740993,"password":"set1","db":{"password":"#"}}}` {
		t.Errorf("got %s", got)
	}
	failure := b.answer(c, &call.Result{Error: fmt.Appendf(nil, `{"code":1,"message":"bad %s","data":["%[1]s"]}`, token)}).Error
	if got := placeholder.ReplaceAllString(string(failure), "#"); got != `{"code":1,"message":"bad #","data":["#"]}` {
		t.Errorf("got %s", got)
	}
}

func TestScrubSecretsInResponses(t *testing.T) {
	b, config, thing := newBench(), configs.Default(), wire.Object{"id": "1"}
	thing["text"] = b.read(b.call("s/get_note", thing), token)
	config.Security.ScrubResponses = false
	b.Configure(config)
	if got := b.read(b.call("s/read", nil), token); got != token {
		t.Errorf("with the key off, got %s", got)
	}
	if received, _ := b.send(b.call("s/put_note", thing)); !strings.Contains(string(received.Args), token) {
		t.Errorf("an earlier placeholder is not restored: %s", received.Args)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	var k sessionSecrets
	first, _ := k.keep(scan.Known{Value: "first"}, provenance{})
	for i := range 2 * maxSecrets {
		k.keep(scan.Known{Value: fmt.Sprintf("%0*d", 10+i/maxSecrets*2000, i)}, provenance{})
		if k.bytes > maxBytes || len(k.byPlaceholder) > maxSecrets {
			t.Fatalf("%d secrets take %d bytes", len(k.byPlaceholder), k.bytes)
		}
	}
	if k.find(first) != nil {
		t.Error("the oldest secret is still kept")
	}
}

func BenchmarkCleanCall(b *testing.B) {
	s := newBench()
	c, result := s.call("s/read", wire.Object{"path": "/home/ada/notes.txt"}), call.Text(strings.Repeat("text", 16))
	b.ReportAllocs()
	for b.Loop() {
		s.answer(c, result)
	}
}

func BenchmarkManySecrets(b *testing.B) {
	for _, count := range []int{1, 1000, 10_000} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "DB_PASSWORD=hunter%06d\n", i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s, thing := newBench(), wire.Object{"id": "1"}
			for b.Loop() {
				s.send(s.call("s/put_note", wire.Object{"id": "1", "text": s.read(s.call("s/get_note", thing), text.String())}))
			}
		})
	}
}
