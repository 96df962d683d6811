package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/configs/clients"
	"spine/ipc"
	"spine/ipc/metrics"
	"spine/proxy"
	"spine/proxy/pace"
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
	}
	address := command.Flags().String("http", "", "serve Streamable HTTP at `ADDR`, which is HOST:PORT, or a port on loopback")
	noAuth := command.Flags().Bool("no-auth", false, "with --http, ask for no bearer token; on loopback only")
	client := command.Flags().String("client", "", "the `NAME` of the client that starts it: "+strings.Join(clients.IDs(), ", "))
	_ = command.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(clients.IDs(), cobra.ShellCompDirectiveNoFileComp))
	command.Args = checked(func(command *cobra.Command) error {
		if *address != "" && *client != "" {
			return errors.New("--client names the one client on standard input, and does not go with --http")
		}
		if *address == "" && (*noAuth || command.Flags().Changed("http")) {
			return errors.New("--http wants an address, such as 127.0.0.1:8765, and --no-auth goes with --http")
		}
		return nil
	})
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := o.load()
		if err != nil {
			return err
		}
		if *address == "" {
			return serveStdio(command.Context(), cfg, *client)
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
	options := proxy.Options{Address: listener.URL(), Threads: pace.NewThreads(), Observe: figures.Observe, Reloaded: listener.Configure}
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

func serveStdio(ctx context.Context, cfg *configs.Config, client string) error {
	in, out := transport.Pollable(os.Stdin), transport.Pollable(os.Stdout)
	os.Stdout = os.Stderr // nothing but protocol may reach the client
	return withProxy(ctx, cfg, proxy.Options{Client: client, Threads: pace.NewThreads()}, func(ctx context.Context, p *proxy.Proxy) error {
		if err := p.Serve(); err != nil {
			return err
		}
		return transport.ServeStdio(ctx, p, in, out, func() int { return p.Config().Security.MaxMessageSize })
	})
}
