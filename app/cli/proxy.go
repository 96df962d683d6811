package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy"
	"spine/proxy/logging"
	"spine/proxy/sandbox"
	"spine/proxy/transport/process"
	"spine/views/widget"
)

// withProxy runs use on a new proxy, with its log, and closes both. A signal
// to stop ends the context that use gets.
func withProxy(ctx context.Context, cfg *configs.Config, options proxy.Options, use func(context.Context, *proxy.Proxy) error) error {
	ctx, stop := untilStopped(ctx)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a client that has gone is a failed write, not death

	stderr := io.Writer(os.Stderr)
	if options.OneShot && cfg.Spine.LogLevel != "debug" {
		stderr = io.Discard // such a command reports for itself
	}
	log := logging.Start(stderr, cfg)
	defer log.Close()
	reloaded := options.Reloaded
	options.Version, options.Reloaded = version, func(cfg *configs.Config) {
		log.Configure(cfg)
		if reloaded != nil {
			reloaded(cfg)
		}
	}
	options.Scope = cmp.Or(options.Scope, startScope(options))
	p, err := proxy.New(cfg, options)
	if err != nil {
		return err
	}
	log.MaskWith(p.Mask)
	return errors.Join(use(ctx, p), p.Close())
}

// startScope is what is known before a client speaks. A command reaches every
// client's servers.
func startScope(options proxy.Options) *configs.Scope {
	scope := &configs.Scope{Project: project.Current()}
	if options.Client != "" {
		scope.Clients = []string{clients.Identify(options.Client, "").ID}
	} else if !options.OneShot {
		scope.Clients = []string{}
	}
	return scope
}

// withOneShotProxy runs use on a proxy whose log keeps out of the command's output.
func (o *options) withOneShotProxy(command *cobra.Command, use func(context.Context, *proxy.Proxy) error) error {
	cfg, err := o.load()
	if err != nil {
		return err
	}
	if problem := cfg.ProjectFile(project.Current()).Problem(); problem != nil {
		command.PrintErrln("spine:", widget.SafeLines(problem.Error()))
	}
	return withProxy(command.Context(), cfg, proxy.Options{OneShot: true}, use)
}

// reportServers names the servers that do not work.
func reportServers(out io.Writer, servers []ipc.Server) (err error) {
	for _, server := range servers {
		if server.Error != "" {
			fmt.Fprintf(out, "spine: server %s: %s\n", widget.Safe(server.Name), widget.SafeLines(server.Error))
			err = exitCode(1)
		}
	}
	return err
}

// setupProxy lends the proxy to a command that reports on servers in its own words.
func setupProxy() setup.Proxy {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	return setup.Proxy{
		Inspect: func(ctx context.Context, cfg *configs.Config) (ipc.Update, error) {
			return proxy.Inspect(ctx, cfg, version)
		},
		Prepare: func(ctx context.Context, cfg *configs.Config, client clients.Client) (int, error) {
			return proxy.Prepare(ctx, cfg, version, client)
		},
		ListCost: proxy.ListCost, Listed: proxy.Listed, CanLogIn: canLogIn, CheckCommand: checkCommand,
		SelfTest: sync.OnceValue(func() ipc.Sandbox {
			machine := sandbox.SelfTest()
			return ipc.Sandbox{Level: string(machine.Level), Why: machine.Why, Gaps: machine.Gaps()}
		}),
		LookPath: func(s configs.Server) (string, error) {
			return process.LookPath(process.Spec{Command: s.Command, Env: s.Env, Dir: s.Cwd})
		},
	}
}
