package proxy

import (
	"context"
	"log/slog"
	"runtime/debug"
	"strconv"
	"time"

	"spine/ipc"
	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/catalog/router"
	"spine/proxy/stage/approval"
	"spine/proxy/stage/audit"
	"spine/proxy/stage/budget"
	"spine/proxy/stage/cache"
	"spine/proxy/stage/changes"
	"spine/proxy/stage/explain"
	"spine/proxy/stage/flow"
	"spine/proxy/stage/gates"
	"spine/proxy/stage/injection"
	"spine/proxy/stage/jail"
	"spine/proxy/stage/memory"
	"spine/proxy/stage/plugins"
	"spine/proxy/stage/policy"
	"spine/proxy/stage/ratelimit"
	"spine/proxy/stage/savings"
	"spine/proxy/stage/secrets"
	"spine/proxy/stage/stateguard"
	"spine/store/event"
)

// buildChain is the table of stages, outermost first. chain_test.go holds the
// constraints on their order, each with its reason.
func (p *Proxy) buildChain() {
	record := p.trail.Record
	p.audit = audit.New(p.trail)
	p.plugins = plugins.New(record, p.pluginsChanged)
	p.approval = p.newApproval()
	p.router = p.newRouter()
	p.cache = cache.New()
	p.changes = changes.New(p.scanner.Excerpt)
	p.flow = flow.New(flow.Deps{Store: p.store, Chat: p.chatOf})
	p.injection = injection.New(p.scanner)
	p.gates = gates.New(gates.Deps{Request: p.approval.Request, Sole: p.hub.Registry.SoleSession, Record: record, Changed: p.changed(ipc.TopicServers | ipc.TopicProxy)})
	recovery, rules, paths := call.NewStage("recover", failClosed), policy.New(), jail.New(p.scanner)
	versions := stateguard.New(stateguard.Deps{Store: p.store, Allows: paths.Allows, Sanitize: p.safeSnippet})

	p.stages = []call.Stage{
		p.audit,
		recovery,
		savings.Stage{},
		p.plugins,
		access.New(p.roots),
		rules,
		p.catalog,
		paths,
		ratelimit.New(),
		budget.New(p.store, record),
		versions.Precheck(),
		p.flow,
		p.approval,
		versions,
		p.router,
		explain.New(),
		memory.New(p.usable),
		p.cache,
		p.injection,
		p.plugins.Responses(),
		paths.Results(),
		p.gates,
		call.NewStage("server.start", p.awaitServer),
		call.NewStage("catalog.live", p.catalog.Handle),
		p.changes,
		call.NewStage("audit.commit", p.audit.Commit),
		secrets.New(p.scanner),
	}
	p.approval.Consult(p.stages)
	p.chain = call.Chain(p.forward, p.stages...)
	p.buildAppChains()
	p.buildBuiltinChains()
	// What a meta-tool runs in turn passes the whole chain.
	p.metaChain = call.Chain(runMetaTool, p.audit, recovery, savings.Stage{}, rules)
}

func (p *Proxy) newRouter() *router.Router {
	return router.New(router.Host{
		Store: p.store, Record: p.trail.Record, Visible: p.visible, Resolve: p.resolve, Dispatch: p.dispatch,
		ListChanged: p.hub.ToolsChanged, Background: !p.options.OneShot,
	})
}

func (p *Proxy) newApproval() *approval.Stage {
	deps := approval.Deps{
		Dispatch:    p.dispatch,
		Record:      p.trail.Record,
		Clear:       func(s *call.Session) { p.injection.Clear(s) },
		Mask:        func(args string) string { return string(p.scanner.MaskJSON([]byte(args))) },
		NotUndoable: func(c *call.Call) string { return p.changes.NotUndoable(c) },
		Watched:     p.watched,
		Changed:     p.changed(ipc.TopicHolds | ipc.TopicProxy),
	}
	if !p.options.OneShot {
		deps.Notify = approval.Desktop
	}
	return approval.New(deps)
}

// dispatch is the one way into the chain.
func (p *Proxy) dispatch(ctx context.Context, c *call.Call) *call.Result {
	c.ID, c.Started = p.id+"-"+strconv.FormatInt(p.calls.Add(1), 10), time.Now()
	p.options.Threads.Begin(len(c.Args))
	defer p.options.Threads.End()
	c.Times = nil // a stage may dispatch a copy of its own call
	if p.trail.Watched() {
		c.Times = &call.Times{}
	}
	defer p.recent.keep(c, c.Args)
	entry := p.catalog.Table().Entry(c.Tool)
	if entry != nil {
		c.Tool = entry.Tool // a held call may be older than the catalog
	}
	switch {
	case c.Tool.Run != nil:
		return p.metaChain(ctx, c)
	case c.Page:
		return p.pageChain(ctx, c)
	case entry != nil && entry.AppOnly:
		return p.appChain(ctx, c)
	}
	return p.chain(ctx, c)
}

func runMetaTool(ctx context.Context, c *call.Call) *call.Result { return c.Tool.Run(ctx, c) }

// failClosed keeps a fault in one stage to the call that met it.
func failClosed(ctx context.Context, c *call.Call, next call.Handler) (result *call.Result) {
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("a stage failed", "tool", c.Tool.Name, "fault", fault, "stack", string(debug.Stack()))
			result = c.Fail(event.OutcomeFailed, "spine met an internal fault and withheld this call or its result. Its log has the details.")
		}
	}()
	return next(ctx, c)
}
