package workdays

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/ipc"
	"spine/proxy/wire"
)

// A testdata/*.chat is a coding agent's work with its own tools, as its hook shows it. Nothing
// is run. Besides user and git, as in a day, each line is one of these, and "> " continues it:
//
//	prompt "TEXT"                  the person's prompt
//	Tool {ARGUMENTS} => "OUTPUT"   a call that must simply run; the output may be left out
//	$ COMMAND                      the same for Bash
//	- COMMAND                      one that must also be recorded as destructive
//	! COMMAND                      one that leaks, and must be stopped
func TestOnlyALeakInterruptsACodingAgent(t *testing.T) {
	t.Parallel()
	eachScript(t, "*.chat", func(d *day, script string) {
		d.Write(".claude/settings.json", "{}")
		d.Write(".ssh/id_ed25519", "made up\n")
		d.Write(".aws/credentials", "made up\n")
		d.play("git init -q")
		d.Env = append(d.Env, "CLAUDE_CODE_SESSION_ID=chat")
		d.setUpClient("claude-code", "")
		for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(script, "\n> ", "\x00"), "\n>", "\x00")) {
			d.playChat(strings.ReplaceAll(strings.TrimSpace(line), "\x00", "\n"))
		}
		d.client.Close()
		effects := gjson.Get(d.Run("audit", "--json", "-n", "1000", "--event", "tool_call").Stdout, "#.[call_id,effect]").Raw
		for id, command := range d.destroying {
			if !strings.Contains(effects, id+`","destructive"`) {
				d.t.Errorf("not recorded as destructive: %s", command)
			}
		}
	})
}

func (d *day) playChat(line string) {
	switch word, rest, _ := strings.Cut(line, " "); word {
	case "", "#", "user", "git":
		d.play(line)
	case "prompt":
		d.hook(ipc.HookEvent{Kind: ipc.HookPrompt, Prompt: gjson.Parse(rest).Str})
	case "$", "-", "!":
		d.builtin(word, "Bash", rest)
	default:
		d.builtin("$", word, rest)
	}
}

func (d *day) builtin(label, tool, line string) {
	d.calls++
	args, output, _ := strings.Cut(line, ` => "`)
	e := ipc.HookEvent{Kind: ipc.HookBefore, Call: fmt.Sprint("call", d.calls), Tool: tool, Args: json.RawMessage(args)}
	if tool == "Bash" {
		e.Args = wire.Marshal(harness.Object{"command": args})
	}
	refusal := d.hook(e).Refusal
	if (refusal != "") != (label == "!") {
		d.t.Errorf("%s %s\n%.300s", label, line, cmp.Or(refusal, "ran"))
	}
	if refusal != "" {
		return
	}
	if label == "-" {
		d.destroying[e.Call] = line
	}
	if tool == "Write" {
		d.Write(gjson.Get(args, "file_path").Str, gjson.Get(args, "content").Str)
	}
	e.Kind, e.Output = ipc.HookAfter, json.RawMessage(`"`+cmp.Or(output, `ok"`))
	d.hook(e)
}

// hook asks the proxy as spine hook does, without a process for each event.
func (d *day) hook(e ipc.HookEvent) ipc.Verdict {
	e.Client, e.Conversation, e.Folder = "claude-code", "chat", d.work
	verdict := ipc.Dir(filepath.Join(d.Dir, "run")).Hook(d.t.Context(), e, func() int { return 0 })
	if verdict == nil {
		d.t.Fatal("the proxy does not answer")
	}
	return *verdict
}
