package setup

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
)

// toolRule is a client's decision about some tools of a server of the config.
type toolRule struct {
	server   string
	pattern  string // for the tool's own name
	suffix   string // a condition, in the client's words
	decision string // allow, ask, deny, or one of Codex's approval modes
	project  string
	list     *list  // where it goes under spine's names
	entryKey string // or the key of spine's entry that it goes under
}

// rulesFor translates the client's permissions for a server that it knows as name.
func (in *installation) rulesFor(name, server string, tools []ipc.Tool) (rules []toolRule) {
	for _, p := range in.permissions {
		prefix := in.toolPrefix(name)
		rule, condition, conditional := strings.Cut(p.rule, "(")
		add := func(pattern string) {
			r := toolRule{server: server, pattern: pattern, decision: p.decision, project: p.project, list: p.list}
			if conditional && condition != "*)" {
				r.suffix = "(" + condition
			}
			rules = append(rules, r)
		}
		pattern, prefixed := strings.CutPrefix(rule, prefix)
		if rule == strings.TrimRight(prefix, "_") {
			pattern, prefixed = "*", true
		}
		if prefixed && pattern != "" {
			add(pattern)
		}
		for _, tool := range tools { // the client's spelling may differ, or its pattern cover many servers
			covered := prefixed && configs.Match(pattern, tool.Name)
			if tool.Server == server && !covered && configs.Match(rule, prefix+safeName(tool.Name)) && !configs.Match(rule, in.toolPrefix(entryName)+"\x00") {
				add(configs.Literal(tool.Name))
			}
		}
	}
	return rules
}

// toolRules returns what a client has decided about the config's servers. Those
// that moved earlier have only their denials carried over again.
func (r *run) toolRules(in *installation, cfg *configs.Config) (rules []toolRule) {
	moved := map[string]bool{}
	for _, o := range r.chosenFrom(in) {
		moved[o.server.Name] = true
		for _, rule := range slices.Concat(o.rules, in.rulesFor(o.source.name, o.server.Name, r.tools)) {
			if rule.project != "" && o.source.project != "" && rule.project != o.source.project {
				continue
			}
			rule.server, rule.project = o.server.Name, cmp.Or(rule.project, o.source.project)
			if rule.entryKey == trustKey {
				rule.entryKey, rule.list = "", in.allowList
			}
			rules = append(rules, rule)
		}
	}
	for _, server := range cfg.Servers {
		if !moved[server.Name] && server.UsedBy(in.ID) {
			rules = append(rules, in.denials(server.Name, r.tools)...)
		}
	}
	return rules
}

// denials returns the client's denials that name a server of the config.
func (in *installation) denials(server string, tools []ipc.Tool) []toolRule {
	return slices.DeleteFunc(in.rulesFor(server, server, tools), func(rule toolRule) bool { return rule.decision != deny || rule.suffix != "" })
}

// scope is a client, in a folder or in none.
func scope(client, folder string) configs.Scope {
	s := configs.Scope{Clients: []string{client}}
	if folder != "" {
		s.Project = project.Find(folder)
	}
	return s
}

// inForce returns the rule that cfg has for a tool, or for all that a pattern matches.
func (t toolRule) inForce(cfg *configs.Config, client string) configs.Rule {
	return *cmp.Or(cfg.For(scope(client, t.project)).RuleFor(t.server, configs.Unescape(t.pattern)), &configs.Rule{Action: allow})
}

// restrict writes a client's denials into the draft, for that client alone.
func (r *run) restrict(d *draft, in *installation) {
	cfg, err := d.config()
	if err != nil {
		return
	}
	for _, o := range r.chosenFrom(in) {
		if o.only == nil {
			continue
		}
		// The listed tools keep the rules that they had.
		every, before := toolRule{server: o.server.Name, pattern: "*", project: o.source.project}, cfg
		if every.inForce(cfg, in.ID).Action == deny {
			continue
		}
		r.prepend(d, in, every, configs.Rule{Action: deny})
		for _, tool := range slices.Backward(o.only) {
			every.pattern = configs.Literal(tool)
			r.prepend(d, in, every, every.inForce(before, in.ID))
		}
	}
	for _, t := range r.toolRules(in, cfg) {
		unlisted := !slices.ContainsFunc(r.tools, func(tool ipc.Tool) bool { return tool.Server == t.server })
		refuses := t.decision == deny && (t.suffix == "" || t.list == nil || unlisted)
		// spine asks in the client's place where the client's own rule cannot be written.
		holds := (t.decision == ask || t.decision == codexPrompt) && (unlisted || t.list == nil && t.entryKey == "")
		if !refuses && !holds {
			continue
		}
		now, err := d.config()
		if err != nil {
			return
		}
		switch rule := t.inForce(now, in.ID); {
		case refuses && !t.deniedIn(now, in.ID):
			r.prepend(d, in, t, configs.Rule{Action: deny})
		case holds && rule.Action != deny && (rule.RequireConfirmation == nil || !*rule.RequireConfirmation):
			rule.RequireConfirmation = new(true)
			r.prepend(d, in, t, rule)
		}
	}
}

// deniedIn reports whether cfg denies all that t names. No exception may come first.
func (t toolRule) deniedIn(cfg *configs.Config, client string) bool {
	for _, rule := range cfg.For(scope(client, t.project)).Security.Tools {
		covers := configs.Match(rule.Pattern, configs.Unescape(t.pattern))
		switch {
		case rule.Server != "" && !configs.Match(rule.Server, t.server):
		case rule.Action == deny && covers:
			return true
		case rule.Action != deny && (covers || configs.Match(t.pattern, rule.Pattern)):
			return false
		}
	}
	return false
}

func (r *run) prepend(d *draft, in *installation, t toolRule, rule configs.Rule) {
	rule.Server, rule.Pattern = configs.Literal(t.server), t.pattern
	if r.Connect {
		rule.Clients = []string{in.ID}
	}
	if t.project != "" {
		rule.Projects = []string{configs.Escape(t.project)}
	}
	if d.err == nil {
		d.text, d.err = configs.PrependRule(d.text, rule)
	}
}

// renamed is a client's decision about one of spine's tools.
type renamed struct {
	toolRule
	tool string // as spine lists it
}

// rename carries the rules that stay in the client over to spine's names. A
// name can mean another tool in another project; then it is not allowed, only asked about.
func (r *run) rename(in *installation, cfg *configs.Config) (carried []renamed, err error) {
	rules := slices.DeleteFunc(r.toolRules(in, cfg), func(t toolRule) bool {
		return t.list == nil && t.entryKey == "" || t.decision == deny && t.suffix == ""
	})
	if len(rules) == 0 {
		return nil, nil
	}
	lists, err := r.listsOf(in, cfg, rules)
	if err != nil {
		return nil, err
	}
	for _, t := range rules {
		covers := func(t toolRule, folder string, tool ipc.Tool) bool {
			return t.server == tool.Server && configs.Match(t.pattern, tool.Name) && (t.project == "" || t.project == folder)
		}
		fits := map[string]bool{}
		for folder, tools := range lists {
			for _, tool := range tools {
				if covers(t, folder, tool) {
					fits[tool.Listed] = true
				}
			}
		}
		permissive := t.decision == allow || t.decision == codexApprove
		for folder, tools := range lists {
			reaches := t.project == "" || t.project == folder || t.list == nil || !strings.HasPrefix(t.list.Path, t.project)
			for _, tool := range tools {
				alike := func(other toolRule) bool {
					return other.decision == t.decision && other.suffix == t.suffix && covers(other, folder, tool)
				}
				if permissive && reaches && !slices.ContainsFunc(rules, alike) {
					delete(fits, tool.Listed)
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(fits)) {
			carried = append(carried, renamed{t, name})
		}
	}
	return carried, nil
}

// listsOf returns the tools that a client is shown, outside any project and in
// each that has servers or rules of its own.
func (r *run) listsOf(in *installation, cfg *configs.Config, rules []toolRule) (map[string][]ipc.Tool, error) {
	folders := []string{""}
	for _, t := range rules {
		folders = append(folders, t.project)
	}
	for _, server := range cfg.Servers {
		folders = slices.Concat(folders, server.Projects, server.ExceptProjects)
	}
	slices.Sort(folders)
	lists := map[string][]ipc.Tool{}
	for _, folder := range slices.Compact(folders) {
		here := scope(in.ID, folder)
		tools, err := r.Proxy.Listed(cfg.In(here.Project).For(here), in.ID)
		if err != nil {
			return nil, err
		}
		lists[folder] = slices.DeleteFunc(tools, func(tool ipc.Tool) bool { return tool.Hidden != "" })
	}
	return lists, nil
}
