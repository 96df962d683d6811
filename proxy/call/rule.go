package call

import (
	"slices"
	"strings"

	"spine/configs"
)

// Rule returns the entry of [[security.tools]] that governs t, or nil. A rule
// must name a meta-tool, a built-in one, resources or prompts to govern them, so that an allow
// list which ends in "*" takes away nothing but the servers' tools.
func (t *Tool) Rule(config *configs.Config) *configs.Rule {
	switch {
	case t.Server == BuiltinServer:
		return t.ruleWithout(config, func(rule configs.Rule) bool { return rule.Server != BuiltinServer && rule.Pattern == "*" })
	case t.Run != nil || Kind(t.Name) == KindResource || Kind(t.Name) == KindPrompt:
		return t.ruleWithout(config, func(rule configs.Rule) bool {
			return rule.Server != MetaServer && !strings.HasPrefix(rule.Pattern, MetaServer) && !strings.Contains(rule.Pattern, "/")
		})
	}
	return config.RuleFor(t.Server, t.Names...)
}

func (t *Tool) ruleWithout(config *configs.Config, ignored func(configs.Rule) bool) *configs.Rule {
	var named configs.Config
	named.Security.Tools = slices.DeleteFunc(slices.Clone(config.Security.Tools), ignored)
	return named.RuleFor(t.Server, t.Name)
}
