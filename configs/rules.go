package configs

import "slices"

// RuleFor returns the first rule that matches any of a tool's names on this
// server, or nil.
func (c *Config) RuleFor(server string, names ...string) *Rule {
	for i := range c.Security.Tools {
		rule := &c.Security.Tools[i]
		if (rule.Server == "" || Match(rule.Server, server)) && Match(rule.Pattern, names...) {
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
