package setup

import (
	"slices"
	"strings"
	"testing"

	"spine/configs"
)

func TestConvert(t *testing.T) {
	t.Setenv("B", "set")
	for _, test := range [][3]string{ // client, entry, and the server or the reason
		{ClaudeDesktop, `{"command": "cmd", "args": ["/c", "npx", "-y", "a b"]}`, `command = "npx", args = ["-y", "a b"],`},
		{ClaudeDesktop, `{"command": "C:\\Windows\\CMD.EXE", "args": ["/d", "/C", "npx -y \"a b\""]}`, `command = "npx", args = ["-y", "a b"],`},
		{ClaudeDesktop, `{"command": "cmd", "args": ["/c", "C:\\Program Files (x86)\\npx.cmd"]}`, `command = 'C:\Program Files (x86)\npx.cmd', cwd`},
		{ClaudeDesktop, `{"command": "cmd", "args": ["/c", "cd x && npx"]}`, "needs cmd.exe"},
		{ClaudeDesktop, `{"command": "cmd", "args": ["/c", "npx", "%APPDATA%"]}`, "needs cmd.exe"},
		{ClaudeDesktop, `{"command": "x", "args": [8080, "${A}"], "env": {"B": true}, "_note": 1}`, `args = ["8080", "$${A}"], env = { B = "true" },`},
		{ClaudeDesktop, `{"command": "x", "Args": ["a"]}`, `its key "Args"`},
		{ClaudeDesktop, `{"command": "x", "args": "a"}`, "its args has the wrong type"},
		{ClaudeDesktop, `{"command": "x", "env": {"A": null}}`, "where a string belongs"},
		{ClaudeDesktop, `{"command": "x", "unread": 1, "timeout": "300000"}`, `cwd = "${PWD}" }`},
		{"claude-code", `{"command": "x", "timeout": "300000"}`, "timeout_seconds = 300"},
		{"claude-code", `{"command": "x", "args": ["Bearer ${KEY}", "${PROJECT:-a}"], "env": {"KEY": "k"}}`, `args = ["Bearer ${KEY:-$${KEY}}", "${env:PROJECT:-a}"]`},
		{"vscode", `{"command": "x", "args": ["~/a", "a~"]}`, `args = [` + configs.Format(configs.Resolve("", "~")+"/a") + `, "a~"]`},
		{"gemini", `{"command": "x", "timeout": 5000}`, "timeout_seconds = 5"},
		{"cline", `{"type": "streamableHttp", "url": "https://h/", "timeout": 90, "autoApprove": []}`, `transport = "streamable-http", url = "https://h/", timeout_seconds = 90`},
		{"zed", `{"source": "custom", "command": "x", "args": ["a"]}`, `command = "x", args = ["a"]`},
		{"zed", `{"enabled": true, "remote": false, "command": "x"}`, `command = "x"`},
		{"zed", `{"remote": true, "command": "x"}`, "a remote project"},
		{"zed", `{"settings": {}}`, `its key "settings"`},
		{"opencode", `{"type": "local", "command": ["x", "${a}"], "environment": {"A": "{env:B}"}}`, `command = "x", args = ["$${a}"], env = { A = "${B:-}" }`},
		{"opencode", `{"type": "remote", "url": "https://h/", "headers": {"A": "{file:~/key}"}}`, "only the client can fill in {file:~/key}"},
		{ClaudeDesktop, `{}`, "neither a command nor a URL"},
		{ClaudeDesktop, `"x"`, "not a server's entry"},
		{"claude-code", `{"type": "stdio", "command": "./x", "args": ["${A:-b}", "$C"]}`, `command = "${PWD}/./x", args = ["${A:-b}", "$C"], cwd = "${PWD}" }`},
		{"claude-code", `{"type": "http", "url": "https://h/sse", "headers": {"A": "${B}"}}`, `transport = "streamable-http", url = "https://h/sse", headers = { A = "${B}" }`},
		{"claude-code", `{"type": "ws", "url": "wss://h"}`, "does not speak"},
		{"cursor", `{"url": "https://h/sse?a=b"}`, `transport = "sse"`},
		{"cursor", `{"command": "npx -y @a/b@latest \"c d\"", "args": ["e"]}`, `command = "npx", args = ["-y", "@a/b@latest", "c d", "e"],`},
		{"cursor", `{"command": "cmd /c npx b"}`, `command = "npx", args = ["b"],`},
		{"cursor", `{"command": "C:\\Program Files\\x.exe"}`, `command = 'C:\Program Files\x.exe', cwd`},
		{"cursor", `{"command": "cd x && npx b"}`, "may need a shell"},
		{"cursor", `{"command": "x", "envFile": ".env"}`, `its key "envFile"`},
		{"vscode", `{"command": "x", "args": ["${workspaceFolder}"]}`, "only the client can fill in ${workspaceFolder}"},
		{"vscode", `{"command": "x", "env": {"A": "${input:key}"}}`, "only the client can fill in ${input:key}"},
		{"gemini", `{"command": "x", "env": {"A": "$B/c"}, "cwd": "sub", "timeout": 600000}`, `env = { A = "${B}/c" }, cwd = "${PWD}/sub", timeout_seconds = 600`},
		{"gemini", `{"command": "x", "env": {"A": "pa$$word"}}`, `env = { A = "pa$$word" }`},
		{"gemini", `{"url": "https://h/events"}`, `transport = "streamable-http"`},
		{"gemini", `{"httpUrl": "https://h/events"}`, `transport = "streamable-http"`},
		{"windsurf", `{"serverUrl": "https://h/${env:A}"}`, `transport = "streamable-http", url = "https://h/${A:-}"`},
	} {
		clients, _ := Named(test[0])
		f, err := clients[0].parse("", []byte(`{"`+clients[0].table+`": {"s": `+test[1]+`}}`), nil)
		if err != nil {
			t.Fatal(err)
		}
		result, err := f.convert(&clientServer{entry: f.entries[0]})
		got := configs.Format(result.server)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test[2]) {
			t.Errorf("%s %s: got %s, want %s", test[0], test[1], got, test[2])
		}
	}
}

// Any file that can be read can be converted, and edited or refused, without a panic.
func FuzzClientFile(f *testing.F) {
	f.Add(commented, false)
	f.Add("a = 1\n[mcp_servers]\nb.command = 'x'\nc = {url = 'y'}\n[mcp_servers.d.env] # e\nf = 'g'", true)
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		client := Client{format: jsonFormat{}, table: "mcpServers", variables: dollar}
		if isTOML {
			client.format, client.table = tomlFormat{}, "mcp_servers"
		}
		before, err := client.parse("", []byte(text), nil)
		if err != nil {
			return
		}
		if added, _, err := addToList("", []byte(text), []string{"a", "b"}, []string{"c"}); err == nil {
			if document, _ := (jsonFormat{}).decode(added); !slices.Contains(stringsAt(document, "a", "b"), "c") && !isTOML {
				t.Fatalf("c is not in:\n%s", added)
			}
		}
		for _, e := range before.entries {
			_, _ = client.convert(&clientServer{entry: e})
			if edited, err := before.edited(tableEdit{before.keys, []string{e.name}, []entry{e}}); err == nil {
				after, _ := client.parse("", edited, nil)
				if _, ok := after.entry(e.name); !ok {
					t.Fatalf("%s is lost in:\n%s", e.name, edited)
				}
			}
		}
	})
}
