package soak

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/configs"
	"spine/ipc"
)

// inRounds runs do every so many calls, until they have all been made.
func (s *soak) inRounds(do func(round int)) {
	step := min(*total/4, 10_000)
	for round := 0; int64(round)*step < *total && s.awaitCalls(int64(round)*step) && !s.t.Failed(); round++ {
		do(round)
	}
}

// editAndUndo changes a file through a server and through a client's own tool, and takes both back.
func (s *soak) editAndUndo() {
	survivor := s.slots[0].Load()
	s.inRounds(func(round int) {
		name := fmt.Sprintf("draft-%d.txt", round)
		path := s.home.Write(name, "original")
		if reply := survivor.Call("write_file", object{"path": path, "content": "by a server"}); reply.Failed() {
			s.t.Errorf("writing %s: %s", name, reply)
		}
		event := object{
			"session_id": "soak", "cwd": filepath.Dir(path), "tool_use_id": name,
			"tool_name": "Write", "tool_input": object{"file_path": path, "content": "by the client"},
		}
		s.hook("PreToolUse", event)
		s.home.Write(path, "by the client")
		s.hook("PostToolUse", event)

		changes := gjson.Parse(s.home.Run("changes", "--json", name).Stdout).Array()
		if len(changes) != 2 {
			s.t.Errorf("%s has the changes %v", name, changes)
			return
		}
		for i, want := range []string{"by a server", "original"} {
			undo := s.home.Run("undo", changes[i].Get("id").Str)
			if content := harness.Content(path); content != want {
				s.t.Errorf("%s holds %q after %+v", name, content, undo)
			}
			s.count("changes undone")
		}
	})
}

func (s *soak) hook(moment string, event object) {
	event["hook_event_name"] = moment
	input, _ := json.Marshal(event)
	command := s.home.Command("hook", "claude-code")
	command.Stdin = strings.NewReader(string(input))
	if output, err := command.CombinedOutput(); err != nil || len(output) > 0 {
		s.t.Errorf("the hook answered %s with %v: %s", moment, err, output)
	}
	s.count("hooks")
}

// useGrants gives one window a grant and revokes it. The person denies that tool whenever asked.
func (s *soak) useGrants() {
	survivor := s.slots[0].Load()
	var proxy ipc.State
	for proxy.PID != survivor.Process.Pid && s.ctx.Err() == nil { // a busy proxy may miss a look
		for _, state := range s.sockets().Look(s.ctx) {
			if state.PID == survivor.Process.Pid {
				proxy = state
			}
		}
	}
	change := func(action string) {
		command := ipc.Command{Action: action, Session: proxy.Sessions[0].ID, Grant: configs.Grant{Kind: configs.GrantTool, Server: "steady", Tool: "drop_granted"}}
		if err := s.sockets().Do(s.ctx, proxy.ID, command); err != nil {
			s.t.Errorf("%s: %v", action, err)
		}
	}
	var n int64 // below zero, so that no other call has it
	try := func(c *victim, runs bool) {
		n--
		m, err := c.Request(s.ctx, "tools/call", c.params("drop_granted", n))
		if ran := err == nil && gjson.GetBytes(m.Result, "structuredContent.n").Int() == n; ran != runs {
			s.t.Errorf("call %d should run: %v; it got %s, %v", n, runs, m.Line, err)
		}
		if runs {
			s.granted.Store(n, true)
		}
	}
	s.inRounds(func(round int) {
		change(ipc.ActionGrant)
		try(survivor, true)
		try(s.slots[1+round%(proxies-1)].Load(), false)
		change(ipc.ActionRevoke)
		try(survivor, false)
		s.count("grants given and revoked")
	})
}
