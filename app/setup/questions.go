package setup

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"spine/configs"
	"spine/ipc"
	"spine/views/widget"
	"spine/views/wizard"
)

// routedTools is how many tools are listed once routing is turned on.
const routedTools = 15

// askClients finds the installed clients, and asks which to connect.
func (r *run) askClients() {
	var found []*file
	for _, client := range Clients() {
		if !client.installed() {
			continue
		}
		if f, err := client.read(); err != nil {
			r.UI.Line(wizard.Warn, client.Title, "is left out: "+err.Error())
		} else {
			found = append(found, f)
		}
	}
	r.files = found
	if len(found) < 2 || !r.Connect {
		return
	}
	choices := make([]wizard.Choice, len(found))
	for i, f := range found {
		choices[i] = wizard.Choice{Name: f.Title, Detail: widget.Count(len(f.entries), "server"), Ticked: len(f.entries) > 0 || f.ID == DefaultClient}
	}
	r.UI.Clients(choices)
	r.files = nil
	for i, f := range found {
		if choices[i].Ticked {
			r.files = append(r.files, f)
		}
	}
}

func (r *run) askServers() {
	cfg, err := r.draft().config()
	if err != nil {
		return // Run reports it
	}
	r.offers = append(r.offers, commonServers(cfg.Servers)...)
	if len(r.offers) == 0 {
		return
	}
	choices := make([]wizard.Choice, len(r.offers))
	for i, o := range r.offers {
		choices[i] = wizard.Choice{Name: o.server.Name, Detail: o.about, Ticked: o.chosen}
	}
	r.UI.Servers(choices)
	for i, o := range r.offers {
		o.chosen = choices[i].Ticked
		if o.chosen && o.from == nil && slices.Contains(o.server.Args, filesystemPackage) {
			for _, folder := range r.UI.Folders("Which folders should filesystem serve?", nil) {
				o.server.Args = append(o.server.Args, configs.Escape(folder))
			}
		}
	}
}

// askSettings asks about the guards and the tokens. An answer that leaves a
// setting as it is edits nothing.
func (r *run) askSettings(tools []ipc.Tool) error {
	cfg, err := r.draft().config()
	if err != nil {
		return err
	}
	r.UI.Heading("Guards and tokens")
	r.askRoots(cfg)
	r.askApprovals(cfg, tools)
	budget := r.UI.Budget(cfg.TokenBudget)
	setIfChanged(r, "token_budget.daily_limit", cfg.TokenBudget.DailyLimit, budget.DailyLimit)
	setIfChanged(r, "token_budget.action", cfg.TokenBudget.Action, budget.Action)
	if err := r.askTokens(*cfg); err != nil {
		return err
	}
	found := tokens(r.chosen())
	r.vaulted = len(found) > 0 && r.UI.Secrets(slices.Sorted(maps.Keys(found)))
	return r.UI.Err()
}

func setIfChanged[T comparable](r *run, key string, was, now T) {
	if was != now {
		r.answers = append(r.answers, func(d *draft) { d.set(key, now) })
	}
}

// askRoots offers the present roots and the folders that the new servers are given.
func (r *run) askRoots(cfg *configs.Config) {
	const key = "security.path.allowed_roots"
	was := cfg.Security.Path.AllowedRoots
	offered := slices.Clone(was)
	for _, o := range r.chosen() {
		server, _ := o.server.Expanded()
		for _, arg := range server.Args {
			folder := configs.Resolve("", arg)
			if info, err := os.Stat(folder); err == nil && info.IsDir() && filepath.IsAbs(folder) && !slices.Contains(offered, folder) {
				offered = append(offered, folder)
			}
		}
	}
	var roots []string
	if was != nil { // lifting a limit is left to the editor
		roots = r.UI.Folders("Which folders may tools reach?", offered)
	} else {
		roots = r.UI.Roots(offered)
	}
	if !slices.Equal(was, roots) {
		for i := range roots {
			roots[i] = configs.Escape(roots[i])
		}
		r.answers = append(r.answers, func(d *draft) { d.set(key, roots) })
	}
}

func (r *run) askApprovals(cfg *configs.Config, tools []ipc.Tool) {
	tools = slices.DeleteFunc(tools, func(tool ipc.Tool) bool {
		return tool.Effect == "read" && !tool.Approval || tool.Hidden != "" || cfg.Server(tool.Server) == nil
	})
	var held, others []ipc.Tool
	for _, tool := range tools {
		if tool.Approval {
			held = append(held, tool)
		} else {
			others = append(others, tool)
		}
	}
	tools = append(held, others...)
	choices := make([]wizard.Choice, len(tools))
	for i, tool := range tools {
		choices[i] = wizard.Choice{Name: tool.Name, Detail: tool.Server + ", " + tool.Effect, Ticked: tool.Approval}
	}
	hold := r.UI.Approvals(cfg.Approvals.ConfirmDestructive, choices)
	setIfChanged(r, "approvals.confirm_destructive", cfg.Approvals.ConfirmDestructive, hold)
	for i, tool := range tools {
		if ticked := choices[i].Ticked; ticked != tool.Approval {
			r.answers = append(r.answers, func(d *draft) { d.rule(tool.Server, tool.Name, configs.Rule{RequireConfirmation: &ticked}) })
		}
	}
}

// askTokens prices each choice on the person's own tools.
func (r *run) askTokens(cfg configs.Config) (err error) {
	level, maxTools := cfg.Minifier.Level, cfg.Routing.MaxTools
	cost := func(level, maxTools int) int {
		cfg.Minifier.Level, cfg.Routing.MaxTools = level, maxTools
		tokens, problem := r.Proxy.ListCost(&cfg)
		err = cmp.Or(err, problem)
		return tokens
	}
	costs := [4]int{cost(0, 0), cost(1, 0), cost(2, 0), cost(3, 0)}
	if err != nil {
		return err
	}
	picked, listed := r.UI.Minifier(level, costs), cmp.Or(maxTools, routedTools)
	if !r.UI.Routing(maxTools > 0, listed, costs[picked], cost(picked, listed)) {
		listed = 0
	}
	setIfChanged(r, "minifier.level", level, picked)
	setIfChanged(r, "routing.max_tools", maxTools, listed)
	return err
}
