package gates

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/sandbox"
	"spine/store/event"
)

const (
	// idleSpan is how long an answer lasts that was given outside any call.
	idleSpan = time.Minute
	// A server that tries host after host floods neither the person nor the trail.
	maxQuestions  = 8
	maxViolations = 16
	maxDenials    = 256
)

// Gate implements sandbox.Gate for one server.
type Gate struct {
	stage   *Stage
	server  string
	started atomic.Pointer[sandbox.Status]

	mu                 sync.Mutex
	calls              []*visit // those that run now, oldest first
	idle               *visit
	last               *call.Session // of the latest call
	questions          map[string]*question
	answered           time.Time // the latest question
	totals, unrecorded []ipc.Traffic
	updateDue          bool
}

// visit is one call, or a span between calls. It is what "once" lasts for, and
// nothing is asked or reported twice in it. Gate.mu guards what changes.
type visit struct {
	session                *call.Session
	call, tool             string
	ends                   time.Time // of a span
	asked, allowed, denied []string  // hosts
	violations             []sandbox.Violation
}

// question is about one host. The connections that wait for it share its answer.
type question struct {
	answered chan struct{}
	allowed  bool
}

func (g *Gate) enter(v *visit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.calls, g.last = append(g.calls, v), v.session
}

func (g *Gate) leave(v *visit) {
	g.mu.Lock()
	g.calls = slices.DeleteFunc(g.calls, func(other *visit) bool { return other == v })
	hadGrants := len(v.allowed) > 0
	g.mu.Unlock()
	if status := g.started.Load(); hadGrants && status != nil && status.Review != nil {
		status.Review(g.Hosts())
	}
}

// current returns what a connection may be for, the likeliest last. It needs g.mu.
func (g *Gate) current() []*visit {
	if len(g.calls) > 0 {
		return slices.Clone(g.calls)
	}
	if g.idle == nil || time.Now().After(g.idle.ends) {
		g.idle = &visit{ends: time.Now().Add(idleSpan)}
	}
	g.idle.session = g.session()
	return []*visit{g.idle}
}

// session returns the one that answers for the server between calls. It needs g.mu.
func (g *Gate) session() *call.Session {
	if g.last != nil && g.last.Context.Err() == nil {
		return g.last
	}
	return cmp.Or(g.stage.deps.Sole(), &call.Session{Context: context.Background()})
}

// Started implements sandbox.Gate.
func (g *Gate) Started(status sandbox.Status) { g.started.Store(&status) }

// Hosts implements sandbox.Gate.
func (g *Gate) Hosts() (hosts []string) {
	if settings := g.stage.config.Load().Server(g.server); settings.Sandboxed() {
		hosts = slices.Clone(settings.Sandbox.Hosts)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.idle != nil && time.Now().Before(g.idle.ends) {
		hosts = append(hosts, g.idle.allowed...)
	}
	for _, v := range g.current() {
		hosts = append(hosts, v.allowed...)
		for _, granted := range v.session.Grants().All() {
			if granted.Kind == configs.GrantHost && granted.Server == g.server && !granted.Once {
				hosts = append(hosts, granted.Value)
			}
		}
	}
	return hosts
}

func (g *Gate) grantOf(host string) configs.Grant {
	return configs.Grant{Kind: configs.GrantHost, Server: g.server, Value: host}
}

func (g *Gate) setting(key string) configs.Setting {
	return configs.Setting{Key: "servers.sandbox." + key, Server: g.server}
}

// Ask implements sandbox.Gate.
func (g *Gate) Ask(ctx context.Context, target configs.Host) bool {
	host := target.String()
	g.mu.Lock()
	visits := g.current()
	latest, q := visits[len(visits)-1], g.questions[host]
	_, granted := latest.session.Grants().Find(g.grantOf(host))
	if slices.Contains(latest.allowed, host) { // since the caller looked
		g.mu.Unlock()
		return true
	}
	if q == nil && (granted || !slices.Contains(latest.denied, host) && len(g.questions) < maxQuestions) {
		q = &question{answered: make(chan struct{})}
		g.questions[host] = q
		go g.ask(ctx, q, host, latest.session, visits)
	}
	if q != nil && len(latest.asked) < maxQuestions && !slices.Contains(latest.asked, host) {
		latest.asked = append(latest.asked, host)
	}
	g.mu.Unlock()
	if q == nil {
		return false
	}
	<-q.answered
	return q.allowed
}

func (g *Gate) ask(ctx context.Context, q *question, host string, session *call.Session, visits []*visit) {
	defer close(q.answered)
	grant := g.grantOf(host)
	_, wasGranted := session.Grants().Find(grant)
	q.allowed = g.stage.deps.Request(ctx, session, grant, g.server+" wants to reach "+strings.TrimSuffix(host, ":443"))
	granted, lasts := session.Grants().Find(grant)
	if granted.Once {
		session.Grants().Revoke(grant)
		g.stage.deps.Changed()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.questions, host)
	if !wasGranted {
		g.answered = time.Now()
	}
	for _, v := range slices.Concat(visits, g.current()) { // the call may have ended meanwhile
		switch {
		case !q.allowed && slices.Contains(visits, v) && len(v.denied) < maxDenials:
			v.denied = append(v.denied, host)
		case q.allowed && (!lasts || granted.Once):
			v.allowed, v.ends = append(v.allowed, host), time.Now().Add(idleSpan)
		}
	}
}

// AskedSince reports whether the server has had to wait for a person since a moment.
func (g *Gate) AskedSince(moment time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.questions) > 0 || g.answered.After(moment)
}

// Violated implements sandbox.Gate.
func (g *Gate) Violated(violation sandbox.Violation) {
	note := event.Note{Guard: guard, Event: event.SandboxViolation, Severity: event.SeverityHigh, Message: violation.Message}
	if violation.Host != "" {
		note.Grant, note.Rule = g.grantOf(violation.Host), g.setting("hosts")
		g.Carried(ipc.Traffic{Host: violation.Host, Refused: 1})
	}
	g.mu.Lock()
	var told visit
	for _, v := range g.current() {
		if len(v.violations) < maxViolations && !slices.Contains(v.violations, violation) {
			v.violations, told = append(v.violations, violation), *v
		}
	}
	g.mu.Unlock()
	if told.session != nil {
		g.stage.record(g.server, &told, note)
	}
}
