package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/views/wizard"
)

// Proxy is what setup asks of the proxy.
type Proxy struct {
	// Inspect starts every server, fills the catalog cache, and stops them.
	Inspect func(context.Context, *configs.Config) (ipc.Update, error)
	// Prepare fills that cache for a client, and returns how many tools it gets.
	Prepare func(context.Context, *configs.Config, clients.Client) (int, error)
	// ListCost returns the tokens of the tool list, from that cache.
	ListCost func(*configs.Config) (int, error)
	// Listed returns the tools under the names that a client sees, from that cache.
	Listed func(cfg *configs.Config, client string) ([]ipc.Tool, error)
	// CanLogIn says why a login to a remote server cannot begin, if so.
	CanLogIn func(context.Context, configs.Server) error
	// CheckCommand applies a config's command guard to a server.
	CheckCommand func(*configs.Config, configs.Server) error
	// SelfTest tries the sandbox on this machine.
	SelfTest func() ipc.Sandbox
	// LookPath finds the program of an expanded server, as a start would.
	LookPath func(configs.Server) (string, error)
}

// desktopPath is what an app has that was started from the Dock or a menu. On
// Windows it has the same PATH as a terminal.
const desktopPath = "/usr/bin:/bin:/usr/sbin:/sbin"

// OutOfSight returns the program of a server if it is found from here, but not
// from a desktop app that gives spine this PATH, or none.
func (p Proxy) OutOfSight(server configs.Server, path string) string {
	server, _ = server.Expanded() // a secret that is not stored yet has no bearing on the program
	if !server.Enabled || server.Transport != configs.TransportStdio || runtime.GOOS == "windows" {
		return ""
	}
	program, _ := p.LookPath(server)
	server.Env = texts(map[string]string{"PATH": cmp.Or(path, desktopPath)}, server.Env)
	if _, err := p.LookPath(server); err == nil {
		return ""
	}
	return program
}

// Check starts the servers of every client and project, and reports on them and their tools.
func (p Proxy) Check(ctx context.Context, cfg *configs.Config) (servers []ipc.Server, tools []ipc.Tool, err error) {
	err = inEachProject(cfg, func(part *configs.Config) error {
		state, err := p.Inspect(ctx, part)
		if err == nil {
			servers, tools = append(servers, *state.Servers...), append(tools, *state.Tools...)
		}
		return err
	})
	return servers, tools, cmp.Or(ctx.Err(), err)
}

// CheckOnly is Check with these servers in place of the config's.
func (p Proxy) CheckOnly(ctx context.Context, cfg *configs.Config, servers ...configs.Server) ([]ipc.Server, []ipc.Tool, error) {
	if len(servers) == 0 {
		return nil, nil, nil
	}
	part := *cfg
	part.Servers = servers
	return p.Check(ctx, &part)
}

// inEachProject gives use the servers of cfg, project by project, with this
// process in that project's folder, as a client would start it.
func inEachProject(cfg *configs.Config, use func(*configs.Config) error) error {
	here := project.Current()
	places := []project.Project{here}
	for _, server := range cfg.Servers {
		if place := server.Place(here); !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	if start, err := os.Getwd(); err == nil && len(places) > 1 {
		defer func() { _ = os.Chdir(start) }()
	}
	for _, place := range places {
		part := cfg.Everywhere(place)
		for i, server := range cfg.Servers {
			part.Servers[i].Enabled = part.Servers[i].Enabled && server.Place(here) == place
		}
		if place != here {
			_ = os.Chdir(place.Folder) // a server that needs the folder reports it
		}
		if err := use(part); err != nil {
			return err
		}
	}
	return nil
}

// PrepareFor makes a client's first list of tools complete and immediate, and
// warns if the client would drop some of them.
func (p Proxy) PrepareFor(ctx context.Context, out wizard.Printer, cfg *configs.Config, client Client) {
	tools := 0
	err := inEachProject(cfg, func(part *configs.Config) error {
		count, err := p.Prepare(ctx, part, client.Client)
		tools = cmp.Or(tools, count) // this project's come first
		return err
	})
	if err != nil {
		out.Line(wizard.Warn, client.Title, "its first list of tools may be slow: "+err.Error())
	} else if client.MaxTools > 0 && tools > client.MaxTools {
		out.Line(wizard.Warn, client.Title, fmt.Sprintf("takes %d tools, and would drop %d of these %d", client.MaxTools, tools-client.MaxTools, tools),
			"Fix: set routing.max_tools in "+cfg.Path+", or deny the tools that you do not use")
	}
}

// PrepareAll covers every client that runs cfg, since a new server is new to them all.
func (p Proxy) PrepareAll(ctx context.Context, out wizard.Printer, cfg *configs.Config) {
	for _, c := range Connections() {
		if c.Runs(cfg.Path) && len(cfg.Servers) > 0 {
			p.PrepareFor(ctx, out, cfg, c.Client)
		}
	}
}
