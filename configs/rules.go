package configs

import (
	"cmp"
	"slices"
)

// RuleFor returns the first rule that matches any of a tool's names on this
// server, or nil. The first of a project's own can only tighten the user's.
func (c *Config) RuleFor(server string, names ...string) *Rule {
	own, added := c.firstRule(false, server, names), c.firstRule(true, server, names)
	if own == nil || added == nil {
		return cmp.Or(own, added)
	}
	return own.tightened(added)
}

func (c *Config) firstRule(fromProject bool, server string, names []string) *Rule {
	for rule := range mayMatch(c.Security.Tools, names) {
		if rule.FromProject == fromProject && !rule.scoped() && rule.Paths == nil && (rule.Server == "" || Match(rule.Server, server)) && Match(rule.Pattern, names...) {
			return rule
		}
	}
	return nil
}

// Server returns the entry with this name, or nil.
func (c *Config) Server(name string) *Server {
	if i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.Name == name }); i >= 0 {
		return &c.Servers[i]
	}
	return nil
}
