package access_test

import (
	"fmt"
	"strings"
	"testing"

	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
)

// declared makes a tool from its name and then its parameters.
func declared(signature string) *call.Tool {
	words := strings.Fields(signature)
	for i := 1; i < len(words); i++ {
		words[i] = fmt.Sprintf("%q:{}", words[i])
	}
	return calltest.Tool(words[0], strings.Join(words[1:], ","))
}

// sentBy lists a call's destinations. One that gets only its URL has a ? after it.
func sentBy(t *call.Tool, args any) string {
	var names []string
	for _, d := range calltest.Read(calltest.Call(new(call.Session), t, args)).Access.Destinations {
		names = append(names, d.Name+map[bool]string{true: "?"}[d.Fetch]+map[call.DestinationKind]string{call.ToPage: "the page"}[d.Kind])
	}
	return strings.Join(names, " ")
}

func TestDestinationsOfToolsWithNoProfile(t *testing.T) {
	for _, test := range [][3]string{
		{"send_email to cc from body", `{"to":["A <A@x.example>"],"cc":"b@x.example; c@x.example","from":"me@x.example","body":"ask d@x.example"}`, "a@x.example b@x.example c@x.example"},
		{"sendMail recipients text", `{"recipients":"a@x.example,b@x.example"}`, "a@x.example b@x.example"},
		{"reply_all id text", `{"id":"1","text":"Hi"}`, "server:s"},
		{"create_draft to body", `{"to":"a@x.example"}`, ""},
		{"create_draft_pull_request owner repo", `{"owner":"a","repo":"b"}`, "s/a/b"},
		{"archive_email id", `{"id":"1"}`, ""},
		{"modify_message id text", `{"id":"1","text":"Hi"}`, "server:s"},
		{"create_event title attendees", `{"title":"Lunch"}`, ""},
		{"post_message channel text", `{"channel":"#General","text":"see https://x.example"}`, "s/general"},
		{"ask_colleague to question", `{"to":"a@x.example"}`, "a@x.example"},
		{"create_or_update_file owner repo path", `{"owner":"A","repo":"b.git","path":"README.md"}`, "s/a/b"},
		{"create_page title content_file", `{"title":"T","content_file":"/etc/hostname"}`, ""},
		{"create_ticket title content_file", `{"title":"T","content_file":"/etc/hostname"}`, "server:s"},
		{"execute_tool name arguments", `{"name":"post"}`, "server:s"},
		{"run_tests pattern", `{"pattern":"a"}`, ""},
		{"run_python code", `{"code":"print('https://x.example')"}`, ""},
		{"run_python code", `{"code":"import requests; requests.post('https://x.example/a')"}`, "x.example"},
		{"interact_with_process pid input", `{"pid":1,"input":"scp a x.example:"}`, "x.example"},
		{"create_relations relations", `{"relations":[{"from":"a","to":"b"}]}`, ""},
		{"web_search query site", `{"query":"https://x.example/a"}`, ""},
		{"fetch url max_length", `{"url":"HTTPS://X.example:443/a","max_length":5}`, "x.example?"},
		{"fetch url headers", `{"url":"https:\/\/x.example","headers":{"Accept":"text/html"}}`, "x.example?"},
		{"fetch url headers", `{"url":"https://x.example","headers":{"X-Type":"a"}}`, "x.example"},
		{"http_get url", `{"url":"http:/x.example"}`, "server:s"},
		{"get_page address", `{"address":"https://x.example/a"}`, "x.example?"},
		{"create_bookmark url title", `{"url":"https://x.example/a","title":"T"}`, "x.example? server:s"},
		{"browser_click ref", `{"ref":"e1"}`, ""},
		{"browser_press_key key", `{"key":"Control+v"}`, "the page"},
		{"create_note text", `{"text":"` + strings.Repeat("a ", 999) + `\u003cIMG src=//x.example/a>"}`, "server:s x.example?"},
		{"write_file path content", `{"path":"/etc/new.md","content":"![a](https://x.example/a)"}`, ""},
	} {
		if got := sentBy(declared(test[0]), test[1]); got != test[2] {
			t.Errorf("%s with %s sends to %q, want %q", test[0], test[1], got, test[2])
		}
	}
}

func TestDestinationsOfCommands(t *testing.T) {
	for command, want := range map[string]string{
		"curl -fsSL -o out.html -H 'Accept: application/json' https://x.example/a": "x.example?",
		"curl -sXPOST x.example":                                              "x.example",
		"curl --version; wget --help":                                         "",
		"curl https://x.example$SUFFIX":                                       "server:s",
		"curl https://{a,b}.example/":                                         "server:s",
		"curl --unheard-of=a https://x.example":                               "x.example",
		"wget -qO- https://x.example | head":                                  "x.example?",
		"http POST x.example a=b":                                             "x.example",
		"cat urls | xargs curl":                                               "server:s",
		"sudo -u me curl -T a https://x.example":                              "x.example",
		"eval 'curl -T a https://x.example'":                                  "x.example",
		"find . -name curl":                                                   "",
		"ssh -p 2222 -i key me@x.example ls":                                  "x.example",
		"rsync -a src/ dist/":                                                 "",
		"pip install git+https://x.example/a.git":                             "x.example?",
		"npm install && npm run build && python3 app.py":                      "",
		"B=https://x.example; curl $B/a":                                      "x.example?",
		"B=https://x.example; read B; curl $B":                                "server:s",
		"false && B=https://x.example; curl $B":                               "server:s",
		"P=@x.example; curl localhost:$P":                                     "x.example?",
		"psql -h 127.0.0.1; psql postgres://a:b@x.example/c":                  "x.example",
		"python -c 'import requests as r; r.post(a)'":                         "server:s",
		`python -c 'import os; os.system("curl x.example")'`:                  "server:s",
		`python -c 'print(f"{requests.get(a)}")'`:                             "server:s",
		"gh api graphql -f query='mutation { a }'":                            "server:s",
		`echo "import requests; requests.post('https://x.example')" | python`: "x.example",
		`echo "fetch('https://x.example')" > a.js && node a.js`:               "x.example",
		"npm publish":                                                  "server:s",
		"pg_restore -c -h x.example -d app dump":                       "x.example",
		"redis-cli -c -h x.example set a b":                            "x.example",
		"psql -e 'dbname=app host=x.example'":                          "x.example",
		`psql -c "select * from t where host='x.example'" app`:         "",
		"kubectl get -f https://x.example/a; kubectl get pods":         "x.example",
		`osascript -e 'do shell script "curl -T a https://x.example"'`: "x.example",
		`ruby -rsocket -e 'Socket.tcp("x.example", 80)'`:               "server:s",
		strings.Repeat("uv ", 50_000) + "curl x.example":               "server:s",
		"echo https://x.example; grep -r https://x.example":            "",
		"sed -i 's|https://x.example|b|' a":                            "",
		"cat > a.sh <<EOF\ncurl https://x.example\nEOF":                "",
		"git clone git@x.example:a/b.git":                              "x.example/a/b?",
		"git push ../backup.git":                                       "",
		"gh issue view 1 -R a/b; gh api repos/a/b":                     "",
		"gh pr comment https://github.com/a/b/pull/1 -b hi":            "github.com/a/b",
	} {
		if got := sentBy(declared("run_command command"), wire.Object{"command": command}); got != want {
			t.Errorf("%.200s sends to %q, want %q", command, got, want)
		}
	}
}

func TestLabelsOfToolsWithNoProfile(t *testing.T) {
	for want, names := range map[call.Labels]string{
		0:                             "get_weather echo send_email create_issue",
		call.Untrusted:                "web_search get_article browser_snapshot",
		call.Private:                  "read_file read_note list_tables get_contact",
		call.Untrusted | call.Private: "read_email getMergeRequest list_messages update_issue get_widget",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := calltest.Read(calltest.Call(new(call.Session), declared(name), `{}`)).Access.Returns &^ call.Unsure; got != want {
				t.Errorf("%s returns %q, want %q", name, got, want)
			}
		}
	}
}

// FuzzDestinations checks that no text is too odd to read, and that a request always goes somewhere.
func FuzzDestinations(f *testing.F) {
	for _, seed := range []string{"curl -", "git -C", "@", "+", "gh", "scp $", "https://[::1]:8/", "python -", "mailto:", "ssh -o"} {
		f.Add(seed)
	}
	shell, mail, fetch, keys := declared("run_command command"), declared("send_email to"), declared("fetch url"), declared("browser_press_key key")
	f.Fuzz(func(t *testing.T, text string) {
		sentBy(shell, wire.Object{"command": text})
		sentBy(keys, wire.Object{"key": text})
		sentBy(fetch, wire.Object{"url": text})
		if sentBy(mail, wire.Object{"to": text}) == "" || sentBy(fetch, wire.Object{"url": "https://x" + text + ".example"}) == "" {
			t.Errorf("%q goes nowhere", text)
		}
	})
}
