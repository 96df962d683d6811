package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/ipc"
	"spine/ipc/metrics"
	"spine/proxy"
	"spine/proxy/transport"
)

func serveCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the proxy for an MCP client",
		Long: "Runs the proxy. A client starts it and speaks MCP on its standard input and output.\n" +
			"With --http it serves many clients at /mcp, over one pool of servers.",
		Example: "  spine serve\n" +
			"  spine serve --config /path/to/spine.toml\n" +
			"  spine serve --http 127.0.0.1:8765",
		Args: cobra.NoArgs,
	}
	address := command.Flags().String("http", "", "serve Streamable HTTP at `ADDR`, which is HOST:PORT, or a port on loopback")
	noAuth := command.Flags().Bool("no-auth", false, "with --http, ask for no bearer token; on loopback only")
	command.RunE = func(command *cobra.Command, _ []string) error {
		overHTTP := command.Flags().Changed("http")
		if *noAuth && !overHTTP {
			return errors.New("--no-auth goes with --http")
		}
		cfg, err := o.load()
		if err != nil {
			return err
		}
		if !overHTTP {
			return serveStdio(command.Context(), cfg)
		}
		listener, err := listenHTTP(cfg, *address, *noAuth)
		if err != nil {
			return err
		}
		return serveHTTP(command.Context(), cfg, listener, command.ErrOrStderr())
	}
	return command
}

// serveHTTP runs a proxy behind listener, and tells out how to connect.
func serveHTTP(ctx context.Context, cfg *configs.Config, listener *httpListener, out io.Writer) error {
	defer listener.Close()
	var running *proxy.Proxy // set before the first scrape
	figures := metrics.New(func() []ipc.Server { return running.Servers() })
	options := proxy.Options{Address: listener.URL(), Observe: figures.Observe, Reloaded: listener.Configure}
	return withProxy(ctx, cfg, options, func(ctx context.Context, p *proxy.Proxy) error {
		running = p
		p.Learn(listener.token, "spine token")
		if err := p.Serve(); err != nil {
			return err
		}
		listener.Announce(out, cfg)
		return listener.Serve(ctx, p, figures)
	})
}

func serveStdio(ctx context.Context, cfg *configs.Config) error {
	in, out := transport.Pollable(os.Stdin), transport.Pollable(os.Stdout)
	os.Stdout = os.Stderr // nothing but protocol may reach the client
	return withProxy(ctx, cfg, proxy.Options{}, func(ctx context.Context, p *proxy.Proxy) error {
		if err := p.Serve(); err != nil {
			return err
		}
		return transport.ServeStdio(ctx, p, in, out, func() int { return p.Config().Security.MaxMessageSize })
	})
}

// withProxy runs use on a new proxy, with its log, and closes both. A signal
// to stop ends the context that use gets.
func withProxy(ctx context.Context, cfg *configs.Config, options proxy.Options, use func(context.Context, *proxy.Proxy) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a client that has gone is a failed write, not death

	stderr := io.Writer(os.Stderr)
	if options.Brief && cfg.Spine.LogLevel != "debug" {
		stderr = io.Discard // such a command reports for itself
	}
	log := proxy.StartLog(stderr, cfg)
	defer log.Close()
	reloaded := options.Reloaded
	options.Version, options.Reloaded = version, func(cfg *configs.Config) {
		if log.Configure(cfg); reloaded != nil {
			reloaded(cfg)
		}
	}
	p, err := proxy.New(cfg, options)
	if err != nil {
		return err
	}
	log.MaskWith(p.Mask)
	return errors.Join(use(ctx, p), p.Close())
}
