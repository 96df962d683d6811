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

	"spine/configs"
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
	// Hosts returns the server's sandbox.hosts as they are now.
	Hosts() []string
	// Ask decides on any other host, and may wait for a person.
	Ask(ctx context.Context, host configs.Host) bool
	// Violated is told of what the sandbox has refused or undone.
	Violated(what error)
	// Opened is told of each connection, and what it returns is told of its end.
	Opened(host configs.Host) (closed func(sent, received int64))
}

// closedGate allows what the config listed at the start.
type closedGate struct{ server configs.Server }

func (g closedGate) Hosts() []string                      { return g.server.Sandbox.Hosts }
func (closedGate) Ask(context.Context, configs.Host) bool { return false }
func (closedGate) Opened(configs.Host) func(_, _ int64)   { return func(_, _ int64) {} }
func (g closedGate) Violated(what error)                  { slog.Warn(what.Error(), "server", g.server.Name) }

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
	machine := Machine()
	if err := r.tolerate(machine.Gaps()); err != nil || machine.Level == confine.None {
		return spec, err
	}
	p, err := newPlan(r, machine)
	if err == nil {
		err = p.addProgram(ctx)
	}
	if err != nil {
		return spec, err
	}
	p.protect()
	spec.Launch = p.launch
	return spec, r.tolerate(p.gaps())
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

// Status is what holds for one server.
type Status struct {
	Level confine.Level
	Gaps  []string // what its sandbox asks for that does not hold
}

// Inspect returns what would hold for a sandboxed server. It starts no server.
func Inspect(r Request) (Status, error) {
	machine := Machine()
	status := Status{machine.Level, machine.Gaps()}
	if machine.Level == confine.None {
		return status, nil
	}
	p, err := newPlan(r, machine)
	if err != nil {
		return status, err
	}
	p.protect()
	status.Gaps = append(status.Gaps, p.gaps()...)
	return status, nil
}

// launch is a process.Spec's Launch.
func (p *plan) launch(command *exec.Cmd) (release func(), err error) {
	if err := p.furnishHome(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	proxy := p.proxy()
	box, err := confine.Start(command, p.policy(), func(conn net.Conn, destination string) { proxy.Serve(ctx, conn, destination) })
	if err != nil {
		cancel()
		return nil, fmt.Errorf("starting its sandbox: %w", err)
	}
	go p.watch(ctx, box)
	return func() {
		cancel()
		box.Close()
		p.removeRedirects()
	}, nil
}

func (p *plan) proxy() *egress.Proxy {
	return &egress.Proxy{
		Hosts:    func() []string { return slices.Concat(p.hosts, p.Gate.Hosts()) },
		Ask:      p.Gate.Ask,
		Refused:  func(refusal *egress.Refusal) { p.Gate.Violated(refusal) },
		Opened:   p.Gate.Opened,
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
