package soak

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
)

// sharedServers are common, boxed in its sandbox, and jumpy, which fails as shaky does.
func (s *soak) sharedServers() string {
	const shared = "share = 'all'\n"
	h := s.home
	return h.Mock("common", mock.Script{Tools: mock.Tools("get_common", "update_common", "progress", "ask", "notify")}) + shared +
		h.Mock("jumpy", mock.Script{Tools: mock.Tools("get_gossip", "update_gossip", "crash", "wait", "stderr", "progress"), Revision: "2026-07-28"}) +
		shared + "timeout_seconds = 1\n" +
		h.Mock("boxed", mock.Script{Tools: mock.Tools("get_boxed", "update_boxed")}) + shared +
		fmt.Sprintf("sandbox = { write = [%q], required = false }\n", filepath.Join(h.Dir, "..", "mocks"))
}

// sharedTool picks one by a number below 400.
func sharedTool(dice int) string {
	tools := []string{"ask", "notify", "common__progress", "update_common", "update_boxed", "update_gossip", "get_gossip", "get_boxed"}
	if dice < 10*len(tools) {
		return tools[dice/10]
	}
	return "get_common"
}

// open starts a window that signs its answers to questions.
func (s *soak) open() *victim {
	c := &victim{Client: s.home.Start(), name: "window" + strings.ToLower(rand.Text()[:8])}
	c.Answer(func(_ context.Context, m peer.Message) (any, error) {
		return object{"model": c.name + " answers " + gjson.GetBytes(m.Params, "from").Str}, nil
	})
	c.Initialize("2025-11-25", object{"sampling": object{}})
	return c
}

// params puts the window's name into whatever the call makes the server send.
func (c *victim) params(tool string, n int64) object {
	args := object{"n": n}
	switch tool {
	case "ask":
		args["method"], args["params"] = "sampling/createMessage", object{"from": fmt.Sprint(c.name, "-", n)}
	case "notify":
		args["method"], args["params"] = "notifications/message", object{"level": "error", "data": c.name}
	case "common__progress":
		args["steps"] = 2
		return object{"name": tool, "arguments": args, "_meta": object{"progressToken": c.name}}
	}
	return object{"name": tool, "arguments": args}
}

func (s *soak) checkQuestion(c *victim, n int64, reply harness.Reply) {
	switch text := reply.Text(); {
	case strings.Contains(text, fmt.Sprintf(`%s answers %[1]s-%d"`, c.name, n)):
		s.count("questions answered")
	case strings.Contains(text, "cannot tell which"):
		s.count("questions refused as ambiguous")
	default:
		s.t.Errorf("question %d of %s: %s", n, c.name, reply)
	}
}

// checkHeard goes through all that a window was sent besides its answers.
func (s *soak) checkHeard(c *victim) {
	for _, m := range c.Heard("") {
		switch {
		case m.Method == "" && !c.killed.Load():
			s.t.Errorf("an answer came twice, or to no call: %s", m)
		case strings.Contains(m.String(), `"window`) && !strings.Contains(m.String(), c.name):
			s.t.Errorf("%s got another window's message: %s", c.name, m)
		case strings.Contains(m.String(), c.name):
			s.count(m.Method + " in its own window")
		}
	}
}

// killHost kills the host of jumpy.
func (s *soak) killHost() {
	for _, proxy := range s.sockets().Look(s.ctx) {
		for _, server := range proxy.Servers {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", server.PID))
			if fields := strings.Fields(string(stat)); server.Name == "jumpy" && len(fields) > 3 {
				parent, _ := strconv.Atoi(fields[3])
				if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", parent)); strings.Contains(string(command), s.home.Dir) {
					_ = syscall.Kill(parent, syscall.SIGKILL)
				}
				return
			}
		}
	}
}
