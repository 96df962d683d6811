// Package ratelimit limits calls in sliding windows of one minute: overall,
// for each tool and for each rule. A Stage is safe for concurrent use; one
// mutex guards its windows, so that a call counts in all of them or in none.
package ratelimit

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/event"
)

// Stage is the rate limit's step in the chain.
type Stage struct {
	current atomic.Pointer[settings]
	start   time.Time

	mu      sync.Mutex
	windows map[scope]*window // they outlive a reload
}

type settings struct {
	config *configs.Config
	limits call.Memo[[]limit]
}

// scope names what a window counts. The zero scope is every call.
type scope struct{ server, tool, pattern string }

type limit struct {
	*window
	calls int
	name  string
	rule  configs.Setting
}

// New returns a Stage that needs Configure before its first call.
func New() *Stage { return &Stage{start: time.Now(), windows: map[scope]*window{}} }

// Name implements call.Stage.
func (*Stage) Name() string { return "ratelimit" }

// Configure applies config. The calls of the last minute still count.
func (s *Stage) Configure(config *configs.Config) { s.current.Store(&settings{config: config}) }

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	current := s.current.Load()
	limits := current.limits.Get(c.Tool, func(t *call.Tool) []limit { return s.limitsOf(current.config, c.Kind, t) })
	if current.config.Scoped() {
		limits = s.limitsOf(c.Session.Config(current.config), c.Kind, c.Tool)
	}
	if len(limits) == 0 {
		return next(ctx, c)
	}
	now, reached, wait := s.take(limits)
	if wait > 0 {
		return c.Refuse(event.Note{
			Guard: "ratelimit", Event: event.RateLimited, Severity: event.SeverityLow, Rule: reached.rule,
			Message: fmt.Sprintf("the rate limit of %d calls a minute (%s) is reached. Retry in %.0f seconds.",
				reached.calls, reached.name, math.Ceil(wait.Seconds())),
		})
	}
	r := next(ctx, c)
	if r.Outcome == event.OutcomeHeld { // it counts when it comes again to run
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, l := range limits {
			l.remove(now)
		}
	}
	return r
}

// take counts a call, or returns the limit that makes it wait longest.
func (s *Stage) take(limits []limit) (now time.Duration, reached limit, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now = time.Since(s.start)
	for _, l := range limits {
		if own := l.wait(now, l.calls); own > wait {
			reached, wait = l, own
		}
	}
	if wait == 0 {
		for _, l := range limits {
			l.add(now)
		}
	}
	return now, reached, wait
}

// limitsOf returns the limits on a tool. A rule's limit is shared by the tools
// that it matches, and stands in for per_tool_rate_limit, so it can raise it.
func (s *Stage) limitsOf(config *configs.Config, kind call.Kind, t *call.Tool) []limit {
	s.mu.Lock()
	defer s.mu.Unlock()
	var limits []limit
	add := func(of scope, calls int, name string, rule configs.Setting) {
		if calls <= 0 {
			return
		}
		if s.windows[of] == nil {
			s.windows[of] = &window{}
		}
		limits = append(limits, limit{s.windows[of], calls, name, rule})
	}
	add(scope{}, config.Security.GlobalRateLimit, "global_rate_limit", configs.Setting{Key: "security.global_rate_limit"})
	if rule := t.Rule(config); rule != nil && rule.RateLimit > 0 {
		add(scope{server: rule.Server, pattern: rule.Pattern}, rule.RateLimit, fmt.Sprintf("rate_limit of the rule %q", rule.Pattern),
			rule.Setting("rate_limit"))
	} else if kind == call.KindTool {
		add(scope{server: t.Server, tool: t.Name}, config.Security.PerToolRateLimit, "per_tool_rate_limit for "+t.Name,
			configs.Setting{Key: "security.per_tool_rate_limit"})
	}
	return limits
}
