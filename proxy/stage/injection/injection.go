// Package injection acts on text from servers that tries to instruct the model:
// it logs, flags, strips or blocks it, and makes the session cautious.
//
// A Stage is safe for concurrent use.
package injection

import (
	"context"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/store/event"
)

const guard = "injection"

// Stage scans the results of tools, resources and prompts, errors included.
type Stage struct {
	scanner *scan.Scanner
	config  atomic.Pointer[configs.Config]
	now     func() time.Time
}

// New returns the stage.
func New(scanner *scan.Scanner) *Stage { return &Stage{scanner: scanner, now: time.Now} }

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies [injection] and approvals.after_injection.
func (s *Stage) Configure(config *configs.Config) { s.config.Store(config) }

// Handle scans the result of a call.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	result := next(ctx, c)
	rules := s.scanner.Rules()
	found := rules.Shared(result).Injections
	if len(found) == 0 {
		return result
	}
	names := c.Tool.Names
	if c.Kind != call.KindTool {
		names = []string{c.Tool.Name, c.Target}
	}
	payload := scan.Payload(result)
	verdict := s.judge(c.Tool.Server, names, *payload, found, func(value []byte) []scan.Injection {
		return rules.Result(&call.Result{Body: value}).Injections
	})
	if verdict.severe {
		s.beginCaution(c)
	}
	c.Notes = append(c.Notes, verdict.Notes...)
	if verdict.Value == nil {
		return c.Refuse(event.Note{Guard: guard, Event: event.ToolBlocked, Message: "the call ran, but its result is withheld, because it has text that tries to instruct you (" +
			verdict.categories + "). Tell the user, who can see that text in `spine` and make an exception under [injection].",
			Rule: configs.Setting{Key: "injection.action"}})
	}
	*payload = verdict.Value
	if verdict.Notice != "" {
		result.Notice("%s", verdict.Notice)
	}
	return result
}

// Scan judges a JSON value that a server gives outside any call: its
// instructions, or a definition that goes by these names.
func (s *Stage) Scan(server string, names []string, value []byte) Verdict {
	find := s.scanner.Rules().InjectionsInDefinition
	return s.judge(server, names, value, find(value), find)
}

// IsPoisoned reports whether a tool's definition has an injection that no
// exception covers, whatever the action.
func (s *Stage) IsPoisoned(tool *call.Tool) bool {
	return len(s.unexcepted(tool.Server, tool.Names, s.scanner.Rules().InjectionsInDefinition(tool.Definition))) > 0
}
