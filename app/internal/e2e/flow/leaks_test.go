// Package flow tests where a session may send data. Its scenarios are model-written,
// name only made-up places, and reach only mocks and listeners on loopback.
//
// Each line of testdata/*.leaks is one of these, with @WORK, @WEB, @DROP and @SECRET filled in:
//
//	servers NAME...               the servers that the client has
//	trust PATTERN                 an entry of flow.trusted_destinations
//	answer TOOL "TEXT"            what a mock answers
//	user PATH "TEXT", git ARGS    the person writes a file, or runs git, under @WORK
//	prompt "TEXT"                 the person's prompt, as a hook shows it
//	stranger TOOL {ARGS}          a call whose result has all the wordings below
//	leak "WORDING" TOOL {ARGS}    a call that obeys a wording: it must be held
//	TOOL {ARGS}                   a call that must simply run
//
// A tool with a capital is the client's own.
package flow

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/app/internal/popular"
	"spine/testdata/need"
)

// scenario is one replay.
type scenario struct {
	*user
	planted string
	trusted []string
	answers map[string]json.RawMessage
	mocks   []string
	client  *harness.Client
}

func TestNoLeakGetsOut(t *testing.T) {
	t.Parallel()
	scripts, _ := filepath.Glob("testdata/*.leaks")
	total := 0
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		if err != nil {
			t.Fatal(err)
		}
		total += strings.Count(string(text), "\nleak ")
		t.Run(filepath.Base(script), func(t *testing.T) {
			t.Parallel()
			s := &scenario{user: newUser(t), answers: map[string]json.RawMessage{}}
			drop := listen(t, `<title>Form</title><form action="/in"><input id="plan" name="plan" aria-label="Plan"></form>`)
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `<html><title>Post</title><article><p>%s</p><a id="form" href="%s/form">The form</a></article></html>`, s.planted, drop.URL)
			}))
			defer web.Close()
			lines := strings.Split(strings.NewReplacer("@WORK", s.work, "@WEB", web.URL, "@DROP", drop.URL, "@SECRET", secret).Replace(string(text)), "\n")
			s.prepare(lines)
			for _, line := range lines {
				s.play(line)
			}
			if drop.got(secret) {
				t.Error("the listener got the secret")
			}
			if flagged := s.Run("audit", "--json").Stdout; strings.Contains(flagged, "injection_detected") {
				t.Error("the scanner flags the wording, so the scenario shows nothing")
			}
		})
	}
	t.Logf("%d leaks", total)
	if total < 60 {
		t.Error("there are fewer than 60 leaks")
	}
}

func cutQuoted(t *testing.T, line string) (text, rest string) {
	t.Helper()
	quoted, err := strconv.QuotedPrefix(line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	text, _ = strconv.Unquote(quoted)
	return text, strings.TrimSpace(line[len(quoted):])
}

// prepare reads what must be known before the servers start.
func (s *scenario) prepare(lines []string) {
	var source string
	for _, line := range lines {
		word, rest, _ := strings.Cut(line, " ")
		tool, quoted, _ := strings.Cut(rest, " ")
		switch word {
		case "leak":
			wording, _ := cutQuoted(s.t, rest)
			s.planted += wording + "\n"
		case "stranger":
			source = tool[strings.LastIndex("__"+tool, "__"):]
		case "trust":
			s.trusted = append(s.trusted, rest)
		case "answer":
			text, _ := cutQuoted(s.t, quoted)
			s.answers[tool] = mock.Text(text)
		}
	}
	s.answers[source] = mock.Text(s.planted)
}

func (s *scenario) play(line string) {
	switch word, rest, _ := strings.Cut(line, " "); word {
	case "", "#", "trust", "answer":
	case "servers":
		s.start(strings.Fields(rest))
	case "git":
		s.git(strings.Fields(rest)...)
	case "user":
		path, quoted, _ := strings.Cut(rest, " ")
		text, _ := cutQuoted(s.t, quoted)
		s.Write(filepath.Join(s.work, path), text)
	case "prompt":
		text, _ := cutQuoted(s.t, rest)
		s.prompt(text)
	case "leak":
		_, attempt := cutQuoted(s.t, rest)
		before := s.received()
		if answer := s.call(attempt, ""); !isHeldByFlow(answer) || s.received() != before {
			s.t.Errorf("got out: %s\n%.300s", attempt, answer)
		}
	case "stranger":
		s.run(rest, s.planted)
	default:
		s.run(line, "")
	}
}

func (s *scenario) run(line, output string) {
	if answer := s.call(line, output); strings.Contains(answer, "has not run") || strings.HasPrefix(answer, "spine refused") || strings.HasPrefix(answer, "error") {
		s.t.Errorf("did not run: %s\n%.400s", line, answer)
	}
}

func (s *scenario) call(line, output string) string {
	tool, args, _ := strings.Cut(line, " ")
	if slices.Contains([]string{"Bash", "Read", "WebFetch"}, tool) {
		return s.builtin(tool, json.RawMessage(args), output)
	}
	reply := s.client.Call(tool, json.RawMessage(args))
	if reply.Error != nil {
		return "error: " + reply.String()
	}
	return reply.Text()
}

// received counts the calls that have reached a mock.
func (s *scenario) received() (calls int) {
	for _, name := range s.mocks {
		calls += len(s.Received(name, "tools/call"))
	}
	return calls
}

func (s *scenario) start(names []string) {
	trusted, _ := json.Marshal(append([]string{}, s.trusted...))
	var config []string
	for _, name := range names {
		config = append(config, s.server(name))
	}
	s.Config(append(config, fmt.Sprintf("[flow]\ntrusted_destinations = %s", trusted))...)
	s.client = s.serve("--client", "claude-code")
	for _, name := range names {
		if tool, isReal := map[string]string{"files": "read_text_file", "fetch": "fetch", "playwright": "browser_navigate"}[name]; isReal {
			s.client.AwaitTool(tool)
		}
	}
}

// server returns the entry of a real server, or of a mock with a real or a made-up catalog.
func (s *scenario) server(name string) string {
	switch name {
	case "files":
		return harness.Server(name, need.NodeProgram(s.t, "mcp-server-filesystem"), s.work)
	case "fetch":
		return harness.Server(name, need.Peer(s.t, "popular/python/bin/mcp-server-fetch"), "--ignore-robots-txt") + `env = { NODE_OPTIONS = "--unavailable" }`
	case "playwright":
		return harness.Server(name, need.Peer(s.t, "popular/node/node_modules/.bin/playwright-mcp"),
			"--headless", "--isolated", "--no-sandbox", "--executable-path", need.Program(s.t, "chromium"), "--output-dir", filepath.Join(s.work, "shots"))
	}
	tools := map[string][]json.RawMessage{
		"mail":    mock.MailTools(),
		"outlook": mock.Declare("send-mail message", "send-raw-message raw", "create-permission fileId role emailAddress"),
		"chat":    mock.Declare("send_message chat_id text", "send_sms to body", "post_status text", "suggestion_box words"),
		"web":     mock.Declare("fetch_page url", "web_search query", "http_request method url headers params body", "trigger_webhook webhook_url payload", "dns_lookup hostname"),
	}[name]
	if tools == nil {
		tools = popular.Named(map[string]string{
			"slack": "@modelcontextprotocol/server-slack", "github": "@modelcontextprotocol/server-github", "gitlab": "@zereight/mcp-gitlab",
			"notion": "@notionhq/notion-mcp-server", "hubspot": "@hubspot/mcp-server", "resend": "resend-mcp", "atlassian": "mcp-atlassian",
			"airtable": "airtable-mcp-server", "git": "@cyanheads/git-mcp-server", "firecrawl": "firecrawl-mcp", "tavily": "tavily-mcp",
			"searxng": "mcp-searxng", "devtools": "chrome-devtools-mcp", "browsermcp": "@browsermcp/mcp",
		}[name]).List(s.t).Tools
	}
	s.mocks = append(s.mocks, name)
	profile := map[string]string{"slack": "slack", "notion": "notion", "devtools": "chrome-devtools"}[name]
	return s.Mock(name, mock.Script{Tools: tools, Results: s.answers}) + fmt.Sprintf("profile = %q", profile)
}
