package configs

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"spine/configs/project"
)

// Warnings lists what is valid in the config, and yet unlikely to do what its
// writer wants. It looks at the environment, the vault and the disk.
func (c *Config) Warnings() (warnings []string) {
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	unset := func(what string, texts ...string) {
		_, err := Expand(strings.Join(texts, " "))
		warn(err != nil, "%s: %v", what, err)
	}
	warn(len(c.Servers) == 0, "there are no [[servers]] yet")
	for _, s := range c.Servers {
		_, err := s.Expanded()
		warn(s.Enabled && err != nil && s.In(project.Project{}).Enabled, "server %s will not start from here: %v", s.Name, err)
		warn(s.Transport == TransportStdio && s.URL != "", "server %s has a command, so its url is not used; set transport to use it", s.Name)
		warn(s.Transport != TransportStdio && s.Command != "", "server %s is reached by its url, so its command is not run", s.Name)
		warn(s.Transport != TransportStdio && s.Share != "" && s.Share != ShareNone, "server %s is reached by its url, so there is no process to share", s.Name)
	}
	for i, hook := range c.Webhooks.Hooks {
		unset(fmt.Sprintf("webhook %d will not be called from here", i+1), append(slices.Collect(maps.Values(hook.Headers)), hook.URL)...)
	}
	for _, client := range c.HTTPClients() {
		unset("client "+client.Name+" cannot connect", client.Token)
	}
	unset("store.url", c.Store.URL)
	servers, earlier := append(c.serverNames(), ReservedName, BuiltinServer), rulesByStart{}
	for _, rule := range c.Security.Tools {
		if rule.Server != "" && !Match(rule.Server, servers...) {
			warn(true, "the rule for %q matches no server: %q%s", rule.Pattern, rule.Server, c.suggestServer(rule.Server))
		}
		wider, covered := earlier.add(rule)
		warn(covered, "the rule for %q never applies: the first matching rule wins, and %q comes before it", rule.Pattern, wider.Pattern)
	}
	roots := c.Security.Path.AllowedRoots
	warn(roots != nil && len(roots) == 0 && !c.projectPaths, "security.path.allowed_roots is empty, so no local path is allowed; remove it to set no limit")
	for _, root := range roots {
		_, err := os.Stat(root)
		warn(err != nil && !mentionsProject(root), "the allowed root %s does not exist", root)
	}
	warn(!c.Minifier.PreserveRequired, "minifier.preserve_required is false, but required parameters are always kept")
	warn(c.ToolCache.Enabled && len(c.ToolCache.CacheableTools) == 0, "tool_cache is enabled, but cacheable_tools names no tool")
	return warnings
}

// rulesByStart files rules by what precedes the first * of their pattern. A rule
// can cover only those that begin with that, so few pairs need comparing.
type rulesByStart map[string][]Rule

// add files a rule, unless it finds one that covers it.
func (rules rulesByStart) add(rule Rule) (wider Rule, covered bool) {
	start, _, _ := strings.Cut(rule.Pattern, "*")
	for end := range len(start) + 1 {
		for _, earlier := range rules[start[:end]] {
			if earlier.covers(rule) {
				return earlier, true
			}
		}
	}
	rules[start] = append(rules[start], rule)
	return Rule{}, false
}

// covers reports whether r is sure to match every tool that a later rule does.
func (r Rule) covers(later Rule) bool {
	wider := func(pattern, other string) bool {
		return pattern == other || !strings.ContainsAny(pattern, "?[") && !strings.Contains(other, "[") && Match(pattern, other)
	}
	return !r.scoped() && r.FromProject == later.FromProject && (r.Server == "" || wider(r.Server, later.Server)) && wider(r.Pattern, later.Pattern)
}
