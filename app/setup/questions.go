package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/views/widget"
	"spine/views/wizard"
)

// askClients finds the installed clients, and asks which to connect.
func (r *run) askClients(folders []string) {
	var found []*installation
	for _, client := range allClients() {
		if !client.installed() {
			continue
		}
		if in, err := client.load(folders); err != nil {
			r.UI.Line(wizard.Warn, client.Title, "is left out: "+err.Error())
		} else {
			found = append(found, in)
		}
	}
	r.installed = found
	if len(found) < 2 || !r.Connect {
		return
	}
	choices := make([]wizard.Choice, len(found))
	for i, in := range found {
		choices[i] = wizard.Choice{Name: in.Title, Detail: widget.Count(len(in.servers), "server"), Ticked: len(in.servers) > 0 || in.ID == ClaudeDesktop}
		if r.getsHooks(in) {
			choices[i].Detail += ", and its own tools"
			choices[i].Ticked = true
		}
	}
	r.UI.Clients(choices)
	r.installed = nil
	for i, in := range found {
		if choices[i].Ticked {
			r.installed = append(r.installed, in)
		}
	}
}

// tick asks about each server once, and gives the answer to all its offers.
func tick(groups []sameServer, question func([]wizard.Choice), answer func(*offer) *bool) {
	if len(groups) == 0 {
		return
	}
	choices := make([]wizard.Choice, len(groups))
	for i, g := range groups {
		choices[i] = wizard.Choice{Name: g[0].name(), Detail: g.about(), Ticked: *answer(g[0])}
	}
	question(choices)
	for i, g := range groups {
		for _, o := range g {
			*answer(o) = choices[i].Ticked
		}
	}
}

func (r *run) askServers() {
	cfg, err := r.draft().config()
	if err != nil {
		return // Run reports it
	}
	r.offers = append(r.offers, commonServers(cfg)...)
	var own, doubtful []*offer
	for _, o := range r.offers {
		if o.source != nil && o.source.asks != "" {
			doubtful = append(doubtful, o)
		} else {
			own = append(own, o)
		}
	}
	chosen := func(o *offer) *bool { return &o.chosen }
	tick(group(own), r.UI.Servers, chosen)
	for _, o := range r.chosen() {
		if at := slices.Index(o.server.Args, wizard.ProjectFolder); o.from == nil && at >= 0 {
			o.server.Args = o.server.Args[:at]
			for _, folder := range r.UI.Folders("Which folders should "+o.name()+" serve?", nil) {
				o.server.Args = append(o.server.Args, escapeFolder(folder))
			}
		}
	}
	for _, o := range doubtful {
		r.UI.Line(wizard.Warn, o.name(), hideSecrets(o.source.fields, launchLine(o.server)), o.from.Title+": "+o.source.asks)
	}
	tick(group(doubtful), r.UI.ProjectServers, chosen)
	if r.Connect {
		tick(slices.DeleteFunc(group(r.chosen()), r.everyoneHas), r.UI.Share, func(o *offer) *bool { return &o.shared })
	}
}

func (r *run) everyoneHas(g sameServer) bool {
	lacks := func(in *installation) bool {
		return !slices.ContainsFunc(r.chosenFrom(in), func(o *offer) bool { return strings.EqualFold(o.name(), g[0].name()) })
	}
	return g[0].from == nil || g[0].updates != "" || !slices.ContainsFunc(r.installed, lacks)
}

// escapeFolder writes a folder that the person has named into the config.
func escapeFolder(folder string) string {
	if strings.HasPrefix(folder, wizard.ProjectFolder) {
		return folder
	}
	return configs.Escape(folder)
}

// askSettings asks about the guards and the tokens. An answer that leaves a
// setting as it is edits nothing.
func (r *run) askSettings() error {
	cfg, err := r.draft().config()
	if err != nil {
		return err
	}
	r.UI.Heading("Guards and tokens")
	r.askRoots(cfg)
	r.askApprovals(cfg, slices.Clone(r.tools))
	budget := r.UI.Budget(cfg.TokenBudget)
	setIfChanged(r, "token_budget.daily_limit", cfg.TokenBudget.DailyLimit, budget.DailyLimit)
	setIfChanged(r, "token_budget.action", cfg.TokenBudget.Action, budget.Action)
	if err := r.askTokens(*cfg.Everywhere(project.Current())); err != nil {
		return err
	}
	found := credentialsOf(r.chosen())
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
	inProjects := slices.ContainsFunc(r.installed, func(in *installation) bool { return in.ID != ClaudeDesktop })
	if was == nil && len(offered) > 0 && inProjects { // or their other servers would lose the project
		offered = append(offered, wizard.ProjectFolder)
	}
	var hooked, roots []string
	for _, in := range r.installed {
		if r.getsHooks(in) {
			hooked = append(hooked, in.Title)
		}
	}
	if was != nil { // lifting a limit is left to the editor
		roots = r.UI.Folders("Which folders may tools reach?", offered)
	} else {
		roots = r.UI.Roots(offered, hooked)
	}
	if !slices.Equal(was, roots) {
		for i := range roots {
			roots[i] = escapeFolder(roots[i])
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
