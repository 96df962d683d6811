package router

import (
	"context"
	"log/slog"
	"strings"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/proxy/wire"
	"spine/store/event"
)

const setContextDefinition = `{
	"name": "spine_set_context",
	"description": "Find tools and get their full definitions. Give a task in a few words, or tool names.",
	"inputSchema": {"type": "object", "properties": {"task": {"type": "string"}}, "required": ["task"]},
	"annotations": {"readOnlyHint": true, "openWorldHint": false}
}`

// It has no annotations, so that a client takes it for as dangerous as any tool.
const callDefinition = `{
	"name": "spine_call",
	"description": "Run any tool by name, listed or not.",
	"inputSchema": {
		"type": "object",
		"properties": {
			"name": {"type": "string"},
			"arguments": {"description": "An object, or JSON text", "anyOf": [{"type": "object"}, {"type": "string"}]}
		},
		"required": ["name"]
	}
}`

// spine_set_context returns max_tools matches, within these bounds.
const (
	fewestMatches = 5
	mostMatches   = 15
)

func (r *Router) runSetContext(ctx context.Context, c *call.Call) *call.Result {
	task := strings.TrimSpace(wire.Text(wire.Get(c.Args, "task")))
	if task == "" {
		return c.Fail(event.OutcomeError, "spine_set_context needs a task: a few words on what you want to do, or the names of tools.")
	}
	config, x, state := c.Session.Config(r.config.Load()), r.index.Load(), call.State[session](c.Session)
	r.prepare(x)
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	recent, _ := state.state()
	matches, err := r.rank(ctx, x, task, r.host.Visible(c.Session), recent, min(max(config.Routing.MaxTools, fewestMatches), mostMatches))
	if err != nil {
		slog.Warn("searching by keywords alone", "error", err)
	}
	if len(matches) == 0 {
		return call.Text("No tool matches. Try other words, or a tool's name.")
	}

	text := []byte("The best matches first, one a line.")
	if routes(config) {
		text = append(text, " Run any of them with spine_call."...)
	}
	ids, names := make([]toolID, len(matches)), make([]string, len(matches))
	for i, m := range matches {
		ids[i], names[i] = idOf(m.Tool), m.Tool.Listed
		text = append(append(text, '\n'), minify.Full(m.Tool.Definition, m.Tool.Listed)...)
	}
	event := c.Event(event.ToolRouted)
	event.Message = "found " + strings.Join(names, ", ")
	r.host.Record(event)
	if state.follow(ids) && routes(config) {
		r.host.ListChanged(c.Session)
	}
	return call.Text(string(text))
}

func (r *Router) runCall(ctx context.Context, c *call.Call) *call.Result {
	literal, args := wire.Get(c.Args, "name"), wire.Get(c.Args, "arguments")
	name := wire.Text(literal)
	if name == "" {
		return c.Fail(event.OutcomeError, "spine_call needs the name of a tool.")
	}
	tool := r.host.Resolve(c.Session, name)
	if tool == nil || idOf(tool) == idOf(r.call) {
		return c.Fail(event.OutcomeError, "spine_call knows no tool %.100q.%s spine_set_context finds tools.", name, r.suggest(c.Session, name))
	}
	if wire.IsString(args) {
		args = []byte(strings.TrimSpace(wire.Text(args)))
	}
	if wire.IsAbsent(args) {
		args = []byte("{}")
	}
	if err := wire.Check(args); err != nil {
		return c.Fail(event.OutcomeError, "spine_call cannot read the arguments: %v.", err)
	}
	if !wire.IsObject(args) {
		return c.Fail(event.OutcomeError, "spine_call needs the arguments as an object, or as the JSON text of one.")
	}
	args = wire.Marshal(wire.Raw(args)) // text may span lines, which a message may not
	return r.host.Dispatch(ctx, &call.Call{
		Kind: call.KindTool, Session: c.Session, Caller: c.Caller, Started: c.Started, Tool: tool, Args: args,
		Params: wire.Set(wire.Set(c.Params, "name", literal), "arguments", args),
	})
}

func (r *Router) suggest(s *call.Session, name string) string {
	var names []string
	for _, t := range r.host.Visible(s) {
		names = append(names, t.Listed)
	}
	if len(names) == 0 {
		return ""
	}
	return " The nearest is " + configs.Nearest(name, names) + "."
}
