package proxy

import (
	"context"
	"log/slog"
	"runtime/debug"
	"strconv"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/catalog/router"
	"spine/proxy/stage/approval"
	"spine/proxy/stage/audit"
	"spine/proxy/stage/budget"
	"spine/proxy/stage/cache"
	"spine/proxy/stage/explain"
	"spine/proxy/stage/injection"
	"spine/proxy/stage/jail"
	"spine/proxy/stage/memory"
	"spine/proxy/stage/plugins"
	"spine/proxy/stage/policy"
	"spine/proxy/stage/ratelimit"
	"spine/proxy/stage/secrets"
	"spine/proxy/stage/stateguard"
	"spine/store/event"
)

// stages holds the steps of the chain. They live as long as the proxy, and a
// reload only configures them anew.
type stages struct {
	audit      *audit.Stage
	plugins    *plugins.Stage
	policy     *policy.Stage
	jail       *jail.Stage
	ratelimit  *ratelimit.Stage
	budget     *budget.Stage
	approval   *approval.Stage
	stateguard *stateguard.Stage
	router     *router.Router
	explain    *explain.Stage
	memory     *memory.Stage
	cache      *cache.Stage
	injection  *injection.Stage
	secrets    *secrets.Stage
}

// buildChain states the order of the stages, outermost first. Memory and the
// cache hold only masked, scanned results, and a file that changes while a
// person is deciding is still caught.
func (p *Proxy) buildChain() {
	s := p.newStages()
	p.chain = call.Chain(p.forward,
		s.audit,
		call.StageFunc(failClosed),
		s.plugins,
		s.policy,
		p.catalog,
		s.jail,
		s.ratelimit,
		s.budget,
		s.approval,
		s.stateguard,
		s.router,
		s.explain,
		s.memory,
		s.cache,
		s.injection,
		s.plugins.Responses(),
		call.StageFunc(p.awaitServer),
		p.catalog, // again: only a running server shows whether its cached definitions still hold
		call.StageFunc(s.audit.Commit),
		s.secrets,
	)
	// What a meta-tool runs in turn passes the whole chain.
	p.own = call.Chain(runMetaTool, s.audit, call.StageFunc(failClosed), s.policy)
}

func (p *Proxy) newStages() *stages {
	s, record := &p.stages, p.trail.Record
	s.audit = audit.New(p.trail)
	s.plugins = plugins.New(record, p.pluginsChanged)
	s.policy = policy.New()
	s.jail = jail.New(p.roots)
	s.ratelimit = ratelimit.New()
	s.budget = budget.New(p.store, record)
	s.stateguard = stateguard.New(stateguard.Deps{Store: p.store, Allows: s.jail.Allows, Sanitize: p.safeSnippet})
	s.router = router.New(router.Host{
		Store: p.store, Record: record, Visible: p.visible, Resolve: p.resolve, Dispatch: p.dispatch,
		ListChanged: p.hub.ToolsChanged, Background: !p.options.OneShot,
	})
	s.explain = explain.New()
	s.memory = memory.New(p.usable)
	s.cache = cache.New()
	s.injection = injection.New(p.trail.scanner)
	s.secrets = secrets.New(p.trail.scanner)
	deps := approval.Deps{
		Holders:  []call.Holder{s.policy, s.secrets, s.injection},
		Checkers: []approval.Checker{s.policy, p.catalog, s.jail},
		Dispatch: p.dispatch, Record: record, Clear: s.injection.Clear,
		Mask:    func(args string) string { return string(p.trail.scanner.MaskJSON([]byte(args))) },
		Watched: func() bool { return p.trail.bus.Load().Watched() || p.team.Load().Watched() },
		Changed: p.changed(ipc.TopicHolds | ipc.TopicProxy),
	}
	if !p.options.OneShot {
		deps.Notify = approval.Desktop
	}
	s.approval = approval.New(deps)
	return s
}

func (s *stages) configure(cfg *configs.Config) {
	for _, stage := range []interface{ Configure(*configs.Config) }{
		s.audit, s.policy, s.jail, s.ratelimit, s.budget, s.approval, s.stateguard,
		s.router, s.explain, s.memory, s.cache, s.injection, s.secrets, s.plugins,
	} {
		stage.Configure(cfg)
	}
}

func (s *stages) closers() []func() {
	return []func(){s.plugins.Close, s.stateguard.Close, s.router.Close}
}

// dispatch is the one way into the chain.
func (p *Proxy) dispatch(ctx context.Context, c *call.Call) *call.Result {
	c.ID, c.Started = p.id+"-"+strconv.FormatInt(p.calls.Add(1), 10), time.Now()
	p.tidier.note()
	if entry := p.catalog.Table().Entry(c.Tool); entry != nil {
		c.Tool = entry.Tool // a held call may be older than the catalog
	}
	if c.Tool.Run != nil {
		return p.own(ctx, c)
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
