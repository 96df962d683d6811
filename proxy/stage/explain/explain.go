// Package explain adds a tool's full definition to the error of a call whose
// arguments were invalid, where the model may have seen less than that.
// A Stage is safe for concurrent use.
package explain

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/proxy/wire"
	"spine/store/event"
)

// complaints is how servers and their validators say that arguments are wrong.
var complaints = []string{
	"-32602", "invalid arg", "invalid param", "invalid input", "invalid_type", "invalid type", "invalid value", "invalid_enum",
	"validation", "is required", "required prop", "missing required", "must be a", " expected ", "unknown param", "unknown arg", "unrecognized key",
}

// Stage is the step in the chain that explains.
type Stage struct {
	config atomic.Pointer[configs.Config]
}

// New returns a Stage that needs Configure before its first call.
func New() *Stage { return &Stage{} }

// Name implements call.Stage.
func (*Stage) Name() string { return "explain" }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) { s.config.Store(config) }

func abridges(config *configs.Config) bool {
	return config.Minifier.Level >= minify.Brief || config.Routing.MaxTools > 0
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	result := next(ctx, c)
	if result.Outcome != event.OutcomeError || !abridges(c.Session.Config(s.config.Load())) || c.Kind != call.KindTool || !blamesArguments(result) && !lacksRequired(c) {
		return result
	}
	help := "The full definition of this tool: " + string(minify.Full(c.Tool.Definition, c.Tool.Listed))
	if result.Error == nil {
		result.Notice("%s", help)
	} else { // of such an error, a model is shown only the message
		result.Error = wire.Set(result.Error, "message", wire.Quote(wire.ErrorOf(result.Error).Message+"\n"+help))
	}
	return result
}

func blamesArguments(result *call.Result) bool {
	const opening = 1024
	said := result.Error
	if said == nil {
		said = wire.Get(result.Body, "content")
	}
	text := strings.ToLower(string(said[:min(len(said), opening)]))
	return slices.ContainsFunc(complaints, func(complaint string) bool { return strings.Contains(text, complaint) })
}

// lacksRequired catches the server that fails without saying why.
func lacksRequired(c *call.Call) bool {
	for name := range wire.Elements(wire.Get(c.Tool.Definition, "inputSchema", "required")) {
		if wire.Get(c.Args, wire.Text(name)) == nil {
			return true
		}
	}
	return false
}
