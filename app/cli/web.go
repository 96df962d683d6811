package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/proxy/transport/auth"
)

func webCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:   "web",
		Short: "Show the dashboard in a browser, and serve Prometheus metrics",
		Long: "Serves a read-only dashboard of calls, security events, sessions and changes, and /metrics.\n" +
			"It prints its address, with the token that both need.",
		Example: "  spine web\n  spine web --port 9000 --db old.db",
		Args:    cobra.NoArgs,
	}
	port := command.Flags().Uint16P("port", "p", 8777, "the port to listen on; 0 picks a free one")
	host := command.Flags().String("host", "127.0.0.1", "the address to listen on")
	db := dbFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, stop := untilStopped(command.Context())
		defer stop()
		// Its own token, so that one that sits in a browser cannot call tools.
		token, err := auth.Token(filepath.Join(configs.UserDirs().Data, "web.token"))
		if err != nil {
			return err
		}
		source := &webSource{options: o, db: *db}
		if err := source.open(); err != nil {
			return err
		}
		var following sync.WaitGroup
		following.Go(func() { source.follow(ctx) })
		defer following.Wait()
		defer stop()

		listener, err := listenWeb(source.config.Load().HTTP, *host, *port)
		if err != nil {
			return err
		}
		source.site.CheckSite = func(r *http.Request) error {
			return auth.Site{Hosts: append([]string{*host}, source.config.Load().HTTP.AllowedHosts...), Certificate: listener.certificate}.Check(r)
		}
		source.site.HasToken = func(r *http.Request) bool {
			return auth.KeyOf(cmp.Or(auth.Bearer(r), r.URL.Query().Get("token"))).Equal(auth.KeyOf(token))
		}
		if listener.exposed {
			command.PrintErrln("spine: this is plain HTTP beyond loopback, so whoever sees the traffic can read the trail; set tls_cert and tls_key in [http]")
		}
		fmt.Fprintf(command.OutOrStdout(), "The dashboard is at %s/?token=%s\n", listener.origin, url.QueryEscape(token))
		server := &http.Server{Handler: &source.site, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
		context.AfterFunc(ctx, func() { server.Close() })
		if err := server.Serve(listener); ctx.Err() == nil {
			return err
		}
		return nil
	}
	return command
}

// webListener is the socket of spine web.
type webListener struct {
	net.Listener
	origin      string
	certificate *auth.Certificate // nil for plain HTTP
	exposed     bool              // to the network, in the clear
}

func listenWeb(settings configs.HTTP, host string, port uint16) (*webListener, error) {
	socket, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(int(port))))
	if err != nil {
		return nil, fmt.Errorf("%w; --port and --host choose another address", err)
	}
	bound := socket.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	address := net.JoinHostPort(host, strconv.Itoa(bound.Port))
	if settings.TLSCert == "" {
		return &webListener{Listener: socket, origin: "http://" + address, exposed: !bound.IP.IsLoopback() && !settings.BehindTLSProxy}, nil
	}
	certificate := &auth.Certificate{}
	if err := certificate.Use(settings.TLSCert, settings.TLSKey); err != nil {
		socket.Close()
		return nil, err
	}
	secure := tls.NewListener(socket, &tls.Config{GetCertificate: certificate.Get})
	return &webListener{Listener: secure, origin: "https://" + address, certificate: certificate}, nil
}
