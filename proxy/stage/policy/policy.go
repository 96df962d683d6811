// Package policy applies [[security.tools]]: it refuses denied tools, raises
// an event for audited ones, and says which need a person's approval.
// A Stage is safe for concurrent use.
package policy

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/store/event"
)

const guard = "policy"

// Verdict is what a config says about one tool.
type Verdict struct {
	Denied  string // why it is hidden and refused, or empty
	Audited string // why its calls are security events, or empty
	Held    string // why a call of its class waits for a person, or empty

	rule     configs.Setting // behind Denied or Held
	byEffect bool            // confirm_destructive decides, call by call
}

// Judge gives the verdict on a tool. It reads the tool's server, names and effect.
// A denied tool stays listed if an earlier rule allows it for some paths.
func Judge(config *configs.Config, t *call.Tool) Verdict {
	v := judge(config, t)
	if v.Denied != "" && slices.ContainsFunc(config.Security.Tools, hasPaths) {
		return judge(withPathRules(config, t, func(rule configs.Rule) bool { return rule.Action != "deny" }), t)
	}
	return v
}

func judge(config *configs.Config, t *call.Tool) Verdict {
	var v Verdict
	rule := t.Rule(config)
	switch {
	case rule == nil:
	case rule.Action == "deny":
		return Verdict{Denied: describe(rule) + " denies " + t.Name, rule: rule.Setting("action")}
	case rule.Action == "audit":
		v.Audited = describe(rule) + " audits " + t.Name
	}
	switch {
	case t.Run != nil: // what a meta-tool runs is judged by itself
	case rule != nil && rule.RequireConfirmation != nil:
		if *rule.RequireConfirmation {
			v.Held, v.rule = describe(rule)+" has require_confirmation", rule.Setting("require_confirmation")
		}
	case config.Approvals.ConfirmDestructive && t.Server != call.BuiltinServer: // the client has its own prompt
		v.byEffect, v.Held = true, heldFor(t.Name, t.Effect, t.Reason)
		v.rule.Key = "approvals.confirm_destructive"
	}
	return v
}

func heldFor(name string, effect call.Effect, reason string) string {
	if effect != call.Destructive {
		return ""
	}
	return fmt.Sprintf("confirm_destructive is on, and %s is destructive (%s)", name, reason)
}

func describe(rule *configs.Rule) string {
	if rule.Server != "" {
		return fmt.Sprintf("the rule %q for %s", rule.Pattern, rule.Server)
	}
	return fmt.Sprintf("the rule %q", rule.Pattern)
}

// Stage is the policy's step in the chain.
type Stage struct{ current atomic.Pointer[rules] }

type rules struct {
	config   *configs.Config
	verdicts call.Memo[Verdict]
	paths    *pathMatcher // nil unless a rule has paths
}

// New returns a Stage that needs Configure before its first call.
func New() *Stage { return &Stage{} }

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) {
	r := &rules{config: config}
	if slices.ContainsFunc(config.Security.Tools, hasPaths) {
		r.paths = &pathMatcher{dir: filepath.Dir(config.Path)}
	}
	s.current.Store(r)
}

func (s *Stage) verdict(c *call.Call) Verdict {
	r := s.current.Load()
	if r.paths != nil && len(c.Access.Reach.Candidates) > 0 {
		return judge(withPathRules(c.Session.Config(r.config), c.Tool, func(rule configs.Rule) bool { return r.paths.applies(rule, c) }), c.Tool)
	}
	if r.config.Scoped() {
		return judge(c.Session.Config(r.config), c.Tool)
	}
	return r.verdicts.Get(c.Tool, func(t *call.Tool) Verdict { return judge(r.config, t) })
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	v := s.verdict(c)
	if v.Denied != "" {
		return refuse(c, v)
	}
	if v.Audited != "" {
		c.Note(event.Note{Guard: guard, Event: event.ToolAudited, Severity: event.SeverityLow, Message: v.Audited})
	}
	return next(ctx, c)
}

// Check returns the refusal of a denied call, and nil for any other.
func (s *Stage) Check(c *call.Call) *call.Result {
	if v := s.verdict(c); v.Denied != "" {
		return refuse(c, v)
	}
	return nil
}

// Holds implements call.Holder.
func (s *Stage) Holds(c *call.Call) []call.Hold {
	v := s.verdict(c)
	if v.byEffect && c.Access.Source == call.SourceArguments {
		v.Held = heldFor(c.Tool.Name, c.Access.Effect, c.Access.Reason)
	}
	if v.Held != "" {
		grant := configs.Grant{Kind: configs.GrantTool, Server: c.Tool.Server, Tool: c.Tool.Name, Value: localfs.NearestFolder(subjects(c)...)}
		return []call.Hold{{Guard: guard, Reason: v.Held, Grant: grant, Rule: v.rule}}
	}
	return nil
}

func refuse(c *call.Call, v Verdict) *call.Result {
	return c.Refuse(event.Note{
		Guard: guard, Event: event.PolicyDeny, Severity: event.SeverityMedium, Rule: v.rule,
		Message: v.Denied + ". Do not try another way; only the user can change [[security.tools]] in spine.toml.",
	})
}
