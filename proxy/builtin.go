package proxy

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/store/event"
)

// A client runs its own tools, and its hook shows each call before and after.
// Both halves pass the stages of the one table, less those that have no part in them.

// buildBuiltinChains makes the chains for the two halves of a built-in call.
func (p *Proxy) buildBuiltinChains() {
	always := func(*call.Call) bool { return true }
	p.beforeChain = p.chainOf(leaveToClient, map[string]func(*call.Call) bool{
		"audit": always, "recover": always, "access": always, "policy": always, "jail": always, "flow": always, "approval": always,
		"stateguard.precheck": always, "changes": always, "audit.commit": always, "secrets": always,
	})
	filtered := p.chainOf(outputOfClient, map[string]func(*call.Call) bool{
		"recover": always, "flow": always, "stateguard": always, "changes": always, "injection": fetches,
		"jail.results": func(c *call.Call) bool { return c.Access.Opaque || c.Effect() == call.Read && !fetches(c) },
		"access":       func(c *call.Call) bool { return c.Access.Effect == "" }, // unless this process saw it before
		// A command may print a secret that it was given. A client's reads are not masked, since its edits must match the file.
		"secrets": func(c *call.Call) bool {
			return givesSecret(c) || call.State[builtinCalls](c.Session).gaveSecret.Load() && c.FetchesOutput()
		},
	})
	p.afterChain = call.Chain(filtered, p.audit, call.NewStage("final", admitShown))
}

// admitShown sets the record straight where the stages have changed an output that the model gets as it was.
func admitShown(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	result, x := next(ctx, c), ctx.Value(exchangeKey{}).(*exchange)
	if x.event.Final && !bytes.Equal(result.Body, x.body) {
		c.Note(event.Note{Guard: "hook", Event: event.SecretDetected, Severity: event.SeverityHigh,
			Message: "the model has seen what was to be withheld or masked: the client lets no hook change the output of a call that failed"})
		result.Notices = []string{"spine: this output holds protected content that could not be withheld. Do not use or repeat it, and tell the user."}
	}
	return result
}

// chainOf puts the named stages in front of last, each for the calls that its condition selects.
func (p *Proxy) chainOf(last call.Handler, conditions map[string]func(*call.Call) bool) call.Handler {
	var stages []call.Stage
	for _, stage := range p.stages {
		applies := conditions[stage.Name()]
		if applies == nil {
			continue
		}
		stages = append(stages, call.NewStage(stage.Name(), func(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
			if applies(c) {
				return stage.Handle(ctx, c, next)
			}
			return next(ctx, c)
		}))
	}
	return call.Chain(last, stages...)
}

// fetches reports whether a call's result comes from the web.
func fetches(c *call.Call) bool {
	return c.Access.Returns&call.Untrusted != 0
}

func givesSecret(c *call.Call) bool {
	return c.Access.Opaque && bytes.Contains(c.Args, []byte(scan.PlaceholderPrefix))
}

// exchange carries what passes between a hook and the end of a chain.
type exchange struct {
	event ipc.HookEvent
	args  []byte // as the client is to run them
	body  []byte // the result, before any stage
}

type exchangeKey struct{}

func leaveToClient(ctx context.Context, c *call.Call) *call.Result {
	ctx.Value(exchangeKey{}).(*exchange).args = c.Args
	return &call.Result{Body: []byte("{}"), Outcome: event.OutcomeForwarded}
}

func outputOfClient(ctx context.Context, c *call.Call) *call.Result {
	x := ctx.Value(exchangeKey{}).(*exchange)
	output := []byte(x.event.Output)
	switch {
	case wire.IsAbsent(output), len(c.Access.PathsWhere(call.Op.Changes)) > 0 && !c.Access.Opaque && !x.event.Failed: // it echoes the file
		x.body = call.Text("").Body
	case wire.IsString(output):
		x.body = call.Text(wire.Text(output)).Body
	default:
		x.body = wire.Set(wire.Set(nil, "content", []byte("[]")), "structuredContent", output)
	}
	result := &call.Result{Body: x.body, Server: call.BuiltinServer, Outcome: event.OutcomeOK}
	if x.event.Failed {
		result.Outcome = event.OutcomeError
	}
	return result
}

// maxBegun bounds the calls whose end a session waits for. One that its client refuses has none.
const maxBegun = 128

// builtinCalls is a session's state: the calls that the client is running, by id.
type builtinCalls struct {
	gaveSecret atomic.Bool // to a command, whose output may be fetched later

	mu    sync.Mutex
	begun *simplelru.LRU[string, *call.Call]
}

func (b *builtinCalls) put(id string, c *call.Call) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.begun == nil {
		b.begun, _ = simplelru.NewLRU[string, *call.Call](maxBegun, nil)
	}
	b.begun.Add(id, c)
}

func (b *builtinCalls) take(id string) *call.Call {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.begun == nil {
		return nil
	}
	c, _ := b.begun.Peek(id)
	b.begun.Remove(id)
	return c
}

// judge is the one way from a hook into the stages.
func (p *Proxy) judge(ctx context.Context, s *call.Session, e ipc.HookEvent) ipc.Verdict {
	p.flow.Join(s, ipc.ConversationKey(e.Conversation))
	if e.Kind == ipc.HookPrompt {
		for _, stage := range call.Implementing[call.PromptReader](p.stages) {
			stage.ReadPrompt(s, e.Prompt)
		}
		return ipc.Verdict{}
	}
	x := &exchange{event: e}
	ctx = context.WithValue(ctx, exchangeKey{}, x)
	c := &call.Call{
		ID: s.ID + "-" + e.Call, Kind: call.KindTool, Session: s, Started: time.Now(), Folder: e.Folder,
		Tool: p.builtinTools.get(p.Config(), e.Tool, e.Args), Args: e.Args,
	}
	if e.Kind == ipc.HookBefore && e.Unnamed && !p.options.OneShot { // alone, only the id leads from one half to the other
		c.ID += "-" + strconv.FormatInt(p.calls.Add(1), 10)
	}
	if e.Kind == ipc.HookBefore {
		return p.judgeBefore(ctx, c, x)
	}
	if begun := call.State[builtinCalls](s).take(e.Call); begun != nil {
		c = begun
	}
	if e.Took > 0 {
		c.Started, c.Waited = time.Now().Add(-e.Took), 0
	}
	c.Phase = call.After
	result := p.afterChain(ctx, c)
	v := ipc.Verdict{Notices: result.Notices}
	switch {
	case result.Server == "": // a stage has answered in the tool's place
		v.Refusal = textOf(result)
	case bytes.Equal(result.Body, x.body):
	case wire.IsString(e.Output):
		v.Output = wire.Quote(textOf(result))
	default:
		v.Output = wire.Get(result.Body, "structuredContent")
	}
	return v
}

func (p *Proxy) judgeBefore(ctx context.Context, c *call.Call, x *exchange) ipc.Verdict {
	c.Phase = call.Before
	result := p.beforeChain(ctx, c)
	p.changed(ipc.TopicRunning)()
	if result.Outcome != event.OutcomeForwarded {
		return ipc.Verdict{Refusal: textOf(result)}
	}
	var v ipc.Verdict
	if !bytes.Equal(x.args, x.event.Args) {
		v.Args = x.args
	}
	for i := range c.Notes {
		c.Notes[i].Event = "" // it has its row
	}
	calls := call.State[builtinCalls](c.Session)
	if givesSecret(c) {
		calls.gaveSecret.Store(true)
	}
	calls.put(x.event.Call, c)
	return v
}

func textOf(result *call.Result) string {
	for block := range wire.Elements(wire.Get(result.Body, "content")) {
		return wire.Text(wire.Get(block, "text"))
	}
	return ""
}

// builtinTools remembers the tools that hooks have named, for one config.
type builtinTools struct {
	mu     sync.Mutex
	config *configs.Config
	tools  map[string]*call.Tool
}

// get returns a tool that declares the members of args, since no client shows its definitions.
func (b *builtinTools) get(cfg *configs.Config, name string, args []byte) *call.Tool {
	const maxTools = 1024
	properties := wire.Object{}
	for key := range wire.Members(args) {
		properties[key] = wire.Object{}
	}
	key := name + " " + strings.Join(slices.Sorted(maps.Keys(properties)), " ")
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.config != cfg || len(b.tools) >= maxTools {
		b.config, b.tools = cfg, map[string]*call.Tool{}
	}
	if b.tools[key] == nil {
		t := &call.Tool{
			Server: call.BuiltinServer, Name: name, Listed: name, Names: []string{name}, Profile: configs.BuiltinProfile(),
			Definition: wire.Marshal(wire.Object{"name": name, "inputSchema": wire.Object{"properties": properties}}),
		}
		access.Classify(t, t.Rule(cfg))
		b.tools[key] = t
	}
	return b.tools[key]
}
