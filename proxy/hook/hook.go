// Package hook translates between a client's hook protocol and ipc.HookEvent
// and ipc.Verdict. It judges nothing.
package hook

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"spine/configs"
	"spine/configs/clients"
	"spine/ipc"
	"spine/proxy/wire"
)

const (
	maxInput = 64 << 20
	maxName  = 200
)

// Input is what a client sent to its hook.
type Input struct {
	ipc.HookEvent // its Kind is empty if the event is none of spine's business

	hooks *clients.Hooks
	name  string // of the event
}

// Read reads a hook's standard input. With an error it still returns an Input
// that can answer. client must have Hooks.
func Read(client clients.Client, stdin io.Reader) (*Input, error) {
	in := Unread(client)
	data, err := io.ReadAll(io.LimitReader(stdin, maxInput+1))
	if err != nil {
		return in, err
	}
	if len(data) > maxInput {
		return in, fmt.Errorf("it is over %d MiB", maxInput>>20)
	}
	data = wire.Trim(configs.Text(data))
	if len(data) == 0 {
		return in, errors.New("it is empty")
	}
	if err := wire.Check(data); err != nil {
		return in, fmt.Errorf("it is not valid JSON: %w", err)
	}
	if !wire.IsObject(data) {
		return in, errors.New("it is not a JSON object")
	}
	fields := map[string][]byte{}
	for key, value := range wire.Members(data) {
		fields[key] = value
	}
	return in, in.parse(fields)
}

// Unread returns an Input that can only refuse a call.
func Unread(client clients.Client) *Input {
	return &Input{ipc.HookEvent{Client: client.ID, Kind: ipc.HookBefore}, client.Hooks, client.Hooks.Before}
}

func (in *Input) parse(fields map[string][]byte) error {
	text := func(key string) string { return wire.Text(fields[key]) }
	name := text("hook_event_name")
	switch {
	case name == "":
		return errors.New("it has no hook_event_name")
	case name == in.hooks.Before:
	case name == in.hooks.Prompt:
		in.Kind, in.Prompt = ipc.HookPrompt, text("prompt")
	case slices.Contains(in.hooks.After, name):
		in.Kind, in.Final = ipc.HookAfter, name == in.hooks.Final
	case fields["tool_name"] != nil && isOtherClients(name):
		return fmt.Errorf("%s is an event of another client; check the name after 'spine hook'", name)
	default:
		in.Kind = ""
		return nil
	}
	in.name, in.Conversation, in.Folder, in.Tool = name, cmp.Or(text("session_id"), "unknown"), text("cwd"), text("tool_name")
	in.Args, in.Call = fields["tool_input"], text("tool_use_id")
	switch {
	case max(len(in.Conversation), len(in.Tool), len(in.Call)) > maxName:
		return fmt.Errorf("its session_id, tool_name or tool_use_id is over %d bytes long", maxName)
	case in.Kind == ipc.HookPrompt:
		return nil
	case in.Tool == "":
		return errors.New("it has no tool_name")
	case strings.HasPrefix(in.Tool, in.hooks.MCPPrefix): // a proxy sees it, if it is behind one
		in.Kind = ""
		return nil
	case !wire.IsObject(in.Args):
		return errors.New("its tool_input is not a JSON object")
	}
	if in.Call == "" {
		in.Unnamed = true
		in.Call = fmt.Sprintf("%.6x", sha256.Sum256(slices.Concat([]byte(in.Tool), in.Args)))
	}
	if in.Kind == ipc.HookAfter {
		in.parseOutput(fields)
	}
	return nil
}

func isOtherClients(event string) bool {
	return slices.ContainsFunc(clients.All(), func(c clients.Client) bool { return c.Hooks != nil && c.Hooks.Before == event })
}

func (in *Input) parseOutput(fields map[string][]byte) {
	response := fields["tool_response"]
	in.Output, in.Failed = response, !wire.IsAbsent(wire.Get(response, "error"))
	if output := wire.Get(response, in.hooks.Output); in.hooks.Output != "" && output != nil {
		in.Output = output
	}
	if response == nil && fields["error"] != nil {
		in.Output, in.Failed = fields["error"], true
	}
	milliseconds, _ := strconv.ParseUint(string(fields["duration_ms"]), 10, 32) // not every client says
	in.Took = time.Duration(milliseconds) * time.Millisecond
}

// Answer returns what the hook prints for a verdict. It never allows a call: to
// pass is to say nothing, so that the client still asks what it would have asked.
func (in *Input) Answer(v ipc.Verdict) []byte {
	answer, specific := wire.Object{}, wire.Object{}
	switch {
	case in.Kind == ipc.HookAfter:
		in.replaceOutput(v, answer, specific)
	case in.Kind != ipc.HookBefore:
	case v.Refusal != "" && in.hooks.PlainDecision:
		answer["decision"], answer["reason"] = "deny", v.Refusal
	case v.Refusal != "":
		specific["permissionDecision"], specific["permissionDecisionReason"] = "deny", v.Refusal
	case v.Args != nil:
		specific["updatedInput"] = v.Args
	}
	if len(v.Notices) > 0 && answer["reason"] == nil {
		specific["additionalContext"] = strings.Join(v.Notices, "\n")
	}
	if len(specific) > 0 {
		specific["hookEventName"], answer["hookSpecificOutput"] = in.name, specific
	}
	if len(answer) == 0 {
		return nil
	}
	return append(wire.Marshal(answer), '\n')
}

func (in *Input) replaceOutput(v ipc.Verdict, answer, specific wire.Object) {
	switch {
	case v.Refusal == "" && v.Output == nil, in.Final:
	case in.hooks.Rewrites && v.Refusal != "":
		specific["updatedToolOutput"] = wire.Raw(withhold(in.Output, v.Refusal))
	case in.hooks.Rewrites:
		specific["updatedToolOutput"] = v.Output
	default: // the reason stands for the output
		text := cmp.Or(v.Refusal, wire.Text(v.Output), string(v.Output))
		answer["decision"], answer["reason"] = "block", strings.Join(append([]string{text}, v.Notices...), "\n")
	}
}

// withhold empties the texts of an output, and keeps its shape, which the client
// checks. The longest text gives way to the reason.
func withhold(output []byte, reason string) (emptied []byte) {
	const longestWord = 24 // a short word may be a tag that the shape needs
	var texts []wire.String
	longest := wire.String{}
	for s := range wire.Strings(output) {
		if !s.IsKey && (s.End-s.Start > longestWord || strings.Contains(string(output[s.Start:s.End]), " ")) {
			texts = append(texts, s)
			if s.End-s.Start > longest.End-longest.Start {
				longest = s
			}
		}
	}
	done := 0
	for _, s := range texts {
		text := ""
		if s.Start == longest.Start {
			text = reason
		}
		emptied, done = wire.AppendQuote(append(emptied, output[done:s.Start]...), text), s.End
	}
	return append(emptied, output[done:]...)
}
