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
	if t.Server == BuiltinServer {
		var named configs.Config
		named.Security.Tools = slices.DeleteFunc(slices.Clone(config.Security.Tools), func(rule configs.Rule) bool {
			return rule.Server != BuiltinServer && rule.Pattern == "*"
		})
		return named.RuleFor(t.Server, t.Name)
	}
	if t.Run == nil && Kind(t.Name) != KindResource && Kind(t.Name) != KindPrompt {
		return config.RuleFor(t.Server, t.Names...)
	}
	var named configs.Config
	named.Security.Tools = slices.DeleteFunc(slices.Clone(config.Security.Tools), func(rule configs.Rule) bool {
		return rule.Server != MetaServer && !strings.HasPrefix(rule.Pattern, MetaServer) && !strings.Contains(rule.Pattern, "/")
	})
	return named.RuleFor(t.Server, t.Name)
}
