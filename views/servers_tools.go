package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"spine/configs"
	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

const toolsShare = 0.55

// toolList is the part of the Servers screen that lists one server's tools.
type toolList struct {
	browser[toolID]
	env    *Env
	server string
	filter string
	cached []ipc.Tool                 // of all servers, for those that no proxy runs
	folder func(server string) string // where it is tried while no proxy runs it
	all    []ipc.Tool
	rows   []ipc.Tool
}

type toolID struct{ server, name string }

func idOfTool(t *ipc.Tool) toolID { return toolID{t.Server, t.Name} }

// tools returns the tools of all proxies that keep accepts, each once.
func (e *Env) tools(keep func(*ipc.Tool) bool) (tools []ipc.Tool) {
	seen := map[toolID]bool{}
	for _, proxy := range e.projectProxies() {
		for i := range proxy.Tools {
			if tool := &proxy.Tools[i]; keep(tool) && !seen[idOfTool(tool)] {
				seen[idOfTool(tool)] = true
				tools = append(tools, *tool)
			}
		}
	}
	return tools
}

func toolsOf(server string, tools []ipc.Tool) []ipc.Tool {
	return where(tools, func(tool ipc.Tool) bool { return tool.Server == server })
}

func (t *toolList) show(server string) {
	if server != t.server {
		t.server, t.filter = server, ""
		t.cursor.Top()
	}
	t.all = t.env.tools(func(tool *ipc.Tool) bool { return tool.Server == server })
	if len(t.env.running(server)) == 0 {
		t.all = toolsOf(server, t.cached)
	}
	t.rows = t.all
	if t.filter != "" {
		t.rows = where(t.all, func(tool ipc.Tool) bool {
			return contains(t.filter, tool.Name, tool.Listed, tool.Effect, t.env.policy(tool).String())
		})
	}
	t.cursor.SetRows(idsOf(t.rows, idOfTool))
}

func (t *toolList) selected() (ipc.Tool, bool) {
	if i, ok := t.cursor.Index(); ok {
		return t.rows[i], true
	}
	return ipc.Tool{}, false
}

func (t *toolList) setFilter(text string) { t.filter = text }

func (t *toolList) filterAction() Action {
	return t.env.filterAction(t.filter, "a name, an effect or a policy", t.setFilter)
}

func (t *toolList) Actions() []Action {
	tool, ok := t.selected()
	return slices.Concat(t.toolActions(), t.actions(&t.pager), clearActions(t.filter, t.setFilter),
		[]Action{t.filterAction(), t.env.copyAction("the tool's name", ok, func() string { return tool.Listed })})
}

func (t *toolList) toolActions() []Action {
	tool, ok := t.selected()
	deny := t.ruleAction(tool, ok, "deny_tool", "deny", "Deny %s?", configs.Rule{Action: "deny"})
	if t.env.denied(tool) {
		deny = t.ruleAction(tool, ok, "deny_tool", "allow", "Allow %s again?", configs.Rule{Action: "allow"})
	}
	hold := t.ruleAction(tool, ok, "hold_tool", "require approval", "Hold every call of %s for approval?",
		configs.Rule{RequireConfirmation: new(true)})
	if tool.Approval {
		hold = t.ruleAction(tool, ok, "hold_tool", "stop asking", "Run %s without approval?", configs.Rule{RequireConfirmation: new(false)})
	}
	try := Action{Name: "run_again", Help: "try a tool, through every guard", Hint: "try", Disabled: unless(ok, nothingSelected), Run: func() { t.try(tool) }}
	actions := []Action{try, deny, hold}
	if tool.Change != "" && len(t.env.running(tool.Server)) > 0 {
		actions = append(actions, t.env.acceptAction(tool))
	}
	return actions
}

// try asks for the arguments of a tool, by its schema, and shows them to be run.
func (t *toolList) try(tool ipc.Tool) {
	call, parameters := ipc.Trial{Server: tool.Server, Tool: tool.Name, Project: t.folder(tool.Server)}, parametersOf(tool.Schema)
	if len(parameters) == 0 {
		t.env.openTrial(call).setArguments("{}")
		return
	}
	var questions []widget.Question
	for _, p := range parameters {
		questions = append(questions, p.question())
	}
	var sheet *trial
	var fillIn func()
	form := widget.NewForm(questions...)
	fillIn = func() {
		t.env.openForm("Try "+toolName(tool.Server, tool.Name).String(), form, func(complete bool) {
			if !complete {
				return
			}
			if sheet == nil {
				sheet = t.env.openTrial(call)
				sheet.form = fillIn
			}
			sheet.setArguments(argumentsOf(parameters, form.Questions))
		})
	}
	fillIn()
}

// ruleAction returns an action that writes a rule for tool into the config.
func (t *toolList) ruleAction(tool ipc.Tool, selected bool, name, hint, question string, rule configs.Rule) Action {
	rule.Server, rule.Pattern = tool.Server, configs.Literal(tool.Name)
	paths := t.env.configsOf(tool.Server)
	write := func(context.Context) (err error) {
		for _, path := range paths {
			err = errors.Join(err, configs.EditFile(path, func(data []byte) ([]byte, error) { return configs.SetRule(data, rule) }))
		}
		return err
	}
	return Action{Name: name, Help: hint + ", by a rule for the tool in the config", Hint: hint, Danger: name == "deny_tool",
		Disabled: cmp.Or(unless(selected, nothingSelected), unless(len(paths) > 0, remoteConfig)),
		Confirm:  fmt.Sprintf(question, toolName(tool.Server, tool.Name)),
		Run:      func() { t.env.Try("wrote the rule for "+tool.Name, write) }}
}

// configsOf returns the configs on this machine whose proxies run a server, or with no proxy the cockpit's.
func (e *Env) configsOf(server string) (paths []string) {
	proxies := e.running(server)
	if len(proxies) == 0 {
		return []string{e.Config.Path}
	}
	for _, proxy := range proxies {
		if !proxy.Remote && !slices.Contains(paths, proxy.Config) {
			paths = append(paths, proxy.Config)
		}
	}
	return paths
}

// acceptAction returns the action that accepts the changed definition that is shown, wherever it waits.
func (e *Env) acceptAction(tool ipc.Tool) Action {
	proxies := where(e.Proxies, func(p ipc.State) bool {
		return slices.ContainsFunc(p.Tools, func(t ipc.Tool) bool { return idOfTool(&t) == idOfTool(&tool) && t.Change == tool.Change })
	})
	name := toolName(tool.Server, tool.Name).String()
	accept := ipc.Command{Action: ipc.ActionAccept, Server: tool.Server, Tool: tool.Name, Change: tool.Change}
	return Action{Name: "accept", Help: "accept the changed definition", Hint: "accept", Danger: true,
		Confirm: "Accept the new definition of " + name + "?",
		Run:     func() { e.Command("accepted "+name, accept, proxies...) }}
}

func (t *toolList) Draw(width, height int) widget.Block {
	tool, _ := t.selected()
	detail := t.paged(idOfTool(&tool), toolName(tool.Server, tool.Name), t.describe(tool))
	return t.draw(t.list(true), toolsShare, len(t.rows), detail, width, height)
}

func (t *toolList) list(focused bool) list {
	l := list{
		box: widget.Box{Title: filtered("Tools of "+t.server, t.filter, widget.Count(len(t.rows), "match")), Note: cost(t.all...), Border: focus(focused)},
		columns: []widget.Column{{Title: "TOOL", Width: 18, Grow: 1}, {Title: "EFFECT", Width: 11, Spare: 1}, {Title: "POLICY", Width: 10},
			{Title: "TOKENS", Width: 6, Right: true, Spare: 3}, {Title: "LISTED", Width: 6, Right: true, Spare: 2}},
		row: func(i int, table widget.Table) widget.Line {
			tool := t.rows[i]
			return table.Row(plain(tool.Name), effect(tool.Effect), t.env.policy(tool),
				muted(widget.Number(tool.Tokens)), plain(widget.Number(tool.ListedTokens)))
		},
		passive: !focused,
		empty:   notice("No tools", "They appear when the server has started and listed some."),
	}
	if len(t.env.running(t.server)) == 0 {
		l.empty = notice("No tools are known", "While it is switched on, "+t.env.Keys.Of("restart")+" starts it once to list them.")
	}
	if t.filter != "" {
		l.empty = t.env.noMatch(t.filter)
	}
	return l
}

// cost says how many tokens these definitions take, before and after minifying.
func cost(tools ...ipc.Tool) widget.Line {
	var before, after int
	for _, tool := range tools {
		before, after = before+tool.Tokens, after+tool.ListedTokens
	}
	if before == after {
		return muted(widget.Count(after, "token"))
	}
	l := muted(widget.Number(before) + " → " + widget.Count(after, "token"))
	if percent := 100 * (before - after) / max(before, 1); percent > 0 {
		l = l.Add(themes.Good, fmt.Sprintf(" −%d%%", percent))
	}
	return l
}

func effect(value string) widget.Line {
	switch value {
	case "destructive":
		return widget.Text(themes.Bad, value)
	case "write":
		return widget.Text(themes.Warn, value)
	}
	return muted(value)
}

// denied reports whether it is a rule that hides tool, and not a plugin or its pin.
func (e *Env) denied(tool ipc.Tool) bool {
	rule := e.Config.RuleFor(tool.Server, tool.Name, tool.Listed, tool.Server+"__"+tool.Name)
	return tool.Hidden != "" && rule != nil && rule.Action == "deny"
}

func (e *Env) policy(tool ipc.Tool) widget.Line {
	switch {
	case tool.Change != "":
		return widget.Text(themes.Warn, "▲ changed")
	case e.denied(tool):
		return widget.Text(themes.Bad, "■ denied")
	case tool.Hidden != "":
		return muted("○ hidden")
	case tool.Approval:
		return widget.Text(themes.Warn, "◆ approval")
	}
	return muted("· allowed")
}

func (t *toolList) describe(tool ipc.Tool) widget.Block {
	return widget.Stack(
		fact("Listed", plain(tool.Listed)),
		fact("Policy", t.env.policy(tool).Add(themes.Muted, aside(tool.Hidden))),
		fact("Effect", effect(tool.Effect).Add(themes.Muted, aside(tool.Reason))),
		fact("Cost", cost(tool)),
		section("Change that nobody has accepted", widget.Unified(tool.Change)),
		section("Description", widget.Lines(themes.Plain, tool.Description)))
}
