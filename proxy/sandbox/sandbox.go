// Package sandbox works out what a server may use, and starts it with no more.
// Package confine enforces that, and package egress carries its connections.
// Everything exported is safe for concurrent use.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/sandbox/confine"
	"spine/proxy/sandbox/egress"
	"spine/proxy/transport/process"
)

// Request is a server to start.
type Request struct {
	Config *configs.Config
	Server configs.Server // with its variables expanded
	// Gate is nil where nobody can be asked, and nothing is recorded.
	Gate Gate
	// Resolver is nil for the system's.
	Resolver egress.Resolver
}

// Gate decides on what a running server asks for, and hears what it does.
type Gate interface {
	// Started is told what holds for the server before each start: first what is expected, and then in full.
	Started(Status)
	// Hosts returns the server's sandbox.hosts and the hosts granted to it, as they are now.
	Hosts() []string
	// Ask decides on any other host, and may wait for a person. What it allows is among the Hosts.
	Ask(ctx context.Context, host configs.Host) bool
	Violated(Violation)
	// Carried is told of each connection, and then of its bytes.
	Carried(ipc.Traffic)
}

// Status is what holds for one server.
type Status struct {
	Level confine.Level
	Why   string        // no better level works
	Gaps  []string      // what its sandbox asks for that does not hold
	Hosts []string      // those of its profile
	Rules confine.Rules // nil at the level None
	// Review, if set, is given the Gate's Hosts when they have shrunk, and ends the other connections at once.
	Review func(hosts []string) `json:"-"`
}

// Violation is something that a sandbox has refused or undone.
type Violation struct {
	Message string
	Host    string // the entry of sandbox.hosts that would allow it, if any
}

// closedGate allows what the config listed at the start.
type closedGate struct{ server configs.Server }

func (closedGate) Started(Status)                         {}
func (g closedGate) Hosts() []string                      { return g.server.Sandbox.Hosts }
func (closedGate) Ask(context.Context, configs.Host) bool { return false }
func (g closedGate) Violated(v Violation)                 { slog.Warn(v.Message, "server", g.server.Name) }
func (closedGate) Carried(ipc.Traffic)                    {}

// Spec returns how to start a server: inside its sandbox, if it has one. It is
// the one way to start a server, and may take as long as a download.
func Spec(ctx context.Context, r Request) (process.Spec, error) {
	spec := process.Spec{Command: r.Server.Command, Args: r.Server.Args, Env: r.Server.Env, Dir: r.Server.Cwd, Grace: process.ServerGrace}
	if !r.Server.Sandboxed() {
		return spec, nil
	}
	if r.Gate == nil {
		r.Gate = closedGate{r.Server}
	}
	machine, status := Machine(), Expected(r.Config, &r.Server)
	r.Gate.Started(status)
	if machine.Level == confine.None || len(status.Gaps) > 0 && r.Server.Sandbox.Required {
		return spec, r.tolerate(status.Gaps)
	}
	p, err := newPlan(r, machine)
	if err == nil {
		err = p.addProgram(ctx)
	}
	if err != nil {
		return spec, err
	}
	p.protect()
	status.Gaps, status.Hosts, status.Rules = append(status.Gaps, p.gaps()...), p.hosts, p.rules()
	status.Review = func(hosts []string) { p.proxy.Review(slices.Concat(p.hosts, hosts)) }
	r.Gate.Started(status)
	spec.Launch = p.launch
	return spec, r.tolerate(status.Gaps)
}

// Expected returns what is known of a sandboxed server's Status before it starts.
func Expected(config *configs.Config, server *configs.Server) Status {
	machine := Machine()
	return Status{Level: machine.Level, Why: machine.Why, Gaps: machine.Gaps(), Hosts: config.SandboxNeeds(server).Hosts}
}

// tolerate returns the error for a sandbox with these gaps, unless the server may run with them.
func (r Request) tolerate(gaps []string) error {
	if len(gaps) == 0 {
		return nil
	}
	if !r.Server.Sandbox.Required {
		slog.Warn("the sandbox is not fully enforced", "server", r.Server.Name, "gaps", strings.Join(gaps, "; "))
		return nil
	}
	return fmt.Errorf("its sandbox cannot be enforced: %s. To run it with what there is, add required = false to its sandbox", strings.Join(gaps, "; "))
}

// launch is a process.Spec's Launch.
func (p *plan) launch(command *exec.Cmd) (release func(), err error) {
	if err := p.furnishHome(); err != nil {
		return nil, err
	}
	p.own, _ = lru.New[string, struct{}](maxOwn) // it fails only for a size below one
	ctx, cancel := context.WithCancel(context.Background())
	box, err := confine.Start(command, p.policy(), confine.Outside{
		Serve:     func(conn net.Conn, destination string) { p.proxy.Serve(ctx, conn, destination) },
		MayCreate: p.mayCreate,
	})
	if err != nil {
		cancel()
		return nil, fmt.Errorf("starting its sandbox: %w", err)
	}
	go p.watch(ctx, box)
	return func() {
		cancel()
		box.Close()
		p.proxy.Wait()
		p.removeRedirects()
	}, nil
}

func (p *plan) newProxy() *egress.Proxy {
	return &egress.Proxy{
		Hosts:    func() []string { return slices.Concat(p.hosts, p.Gate.Hosts()) },
		Ask:      p.Gate.Ask,
		Refused:  func(refusal *egress.Refusal) { p.Gate.Violated(Violation{refusal.Error(), refusal.Lacking().String()}) },
		Carried:  p.Gate.Carried,
		Resolver: cmp.Or[egress.Resolver](p.Resolver, net.DefaultResolver),
		Upstream: func(u *url.URL) (*url.URL, error) { return http.ProxyFromEnvironment(&http.Request{URL: u}) },
	}
}

// RunHelper returns at once, unless this process was started as a part of a
// sandbox. A program that starts sandboxes calls it first of all.
func RunHelper() {
	confine.RunHelper()
	if confine.Role() == probeRole {
		probe()
	}
}
