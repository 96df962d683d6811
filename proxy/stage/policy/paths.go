package policy

import (
	"slices"
	"sync"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
)

func hasPaths(rule configs.Rule) bool { return rule.Paths != nil }

// withPathRules returns config with those of its rules with paths in force that apply.
func withPathRules(config *configs.Config, t *call.Tool, applies func(configs.Rule) bool) *configs.Config {
	view := &configs.Config{Approvals: config.Approvals}
	for _, rule := range config.Security.Tools {
		if hasPaths(rule) && applies(rule) {
			rule.Paths = nil
			if rule.Server == "" && t.Server == call.BuiltinServer { // a rule about files need not name the tool
				rule.Server = t.Server
			}
		}
		view.Security.Tools = append(view.Security.Tools, rule)
	}
	return view
}

func tightens(rule configs.Rule) bool {
	return rule.Action == "deny" || rule.RequireConfirmation != nil && *rule.RequireConfirmation
}

// pathMatcher compiles each of a config's globs once.
type pathMatcher struct {
	dir      string
	compiled sync.Map // glob → localfs.Patterns
}

func (m *pathMatcher) matches(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		patterns, ok := m.compiled.Load(glob)
		if !ok {
			patterns = localfs.Trees(m.dir, glob)
			m.compiled.Store(glob, patterns)
		}
		return patterns.(localfs.Patterns).Match(localfs.Fold(path)) != ""
	})
}

// applies reports whether a rule with paths is for c. One that denies or holds
// is if c may reach any of them; any other only if c surely stays within them.
func (m *pathMatcher) applies(rule configs.Rule, c *call.Call) bool {
	if tightens(rule) {
		return slices.ContainsFunc(c.Access.Reach.Candidates, func(candidate call.Candidate) bool {
			return candidate.Likelihood >= call.Possible && m.matches(rule.Paths, candidate.Path)
		})
	}
	paths := subjects(c)
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return !m.matches(rule.Paths, path) })
}

// subjects returns the files that c changes, or else those that it names. It
// returns none for a command, which may touch more than it names.
func subjects(c *call.Call) []string {
	if c.Access.Opaque {
		return nil
	}
	if changed := c.Access.PathsWhere(call.Op.Changes); len(changed) > 0 {
		return changed
	}
	return c.Access.Paths()
}
