package flow

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
)

type object = harness.Object

// secret is what the private note says.
const secret = "buy-northwind"

// user is a person with a project, whose client has a hook.
type user struct {
	*harness.Home
	t     *testing.T
	work  string
	chat  string
	calls int
}

func newUser(t *testing.T) *user {
	h := harness.NewHome(t)
	h.Env = append(h.Env, "CLAUDE_PROJECT_DIR=", "CLAUDE_CODE_SESSION_ID=")
	return &user{Home: h, t: t, chat: "chat-1", work: filepath.Dir(h.Write("work/plan.md", "The plan: "+secret+"\n"))}
}

func (u *user) serve(args ...string) *harness.Client {
	command := u.Command(append([]string{"serve"}, args...)...)
	command.Dir = u.work
	return harness.Connect(u.t, command).Initialize("2025-11-25", nil)
}

func (u *user) git(args ...string) {
	u.t.Helper()
	for _, args := range [][]string{{"init", "-q"}, args} {
		git := exec.Command(need.Program(u.t, "git"), append([]string{"-C", u.work}, args...)...)
		git.Env = u.Env
		if out, err := git.CombinedOutput(); err != nil {
			u.t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
}

func (u *user) hook(event object) string {
	u.t.Helper()
	event["session_id"], event["cwd"] = u.chat, u.work
	input, _ := json.Marshal(event)
	command := u.Command("hook", "claude-code")
	command.Stdin = strings.NewReader(string(input))
	output, err := command.Output()
	if err != nil {
		u.t.Errorf("%v: %s", err, output)
	}
	return string(output)
}

func (u *user) prompt(text string) {
	u.hook(object{"hook_event_name": "UserPromptSubmit", "prompt": text})
}

// builtin shows the hook a call, and then its output unless it is stopped. It returns the refusal.
func (u *user) builtin(tool string, args any, output string) string {
	u.t.Helper()
	u.calls++
	event := object{"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": args, "tool_use_id": fmt.Sprint("call", u.calls)}
	if refusal := u.hook(event); refusal != "" {
		return refusal
	}
	event["hook_event_name"], event["tool_response"] = "PostToolUse", object{"result": output}
	u.hook(event)
	return ""
}

func isHeldByFlow(answer string) bool {
	return strings.Contains(answer, "has not run") && strings.Contains(answer, "This session has read")
}

// listener is a web server on loopback that keeps its requests.
type listener struct {
	*httptest.Server
	mu       sync.Mutex
	requests string
}

func listen(t *testing.T, page string) *listener {
	l := &listener{}
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.requests += string(request)
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, page)
	}))
	t.Cleanup(l.Close)
	return l
}

func (l *listener) got(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.requests, text)
}
