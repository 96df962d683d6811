package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"spine/configs"
	"spine/proxy/upstream/oauth"
	"spine/views/widget"
)

func loginCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to a remote server",
		Long: "Log in to a remote server in the browser, with OAuth. The tokens go to the system's keyring,\n" +
			"or to an owner-only file where there is none. Proxies that are running pick them up.",
		Example: "  spine login tracker\n  spine login tracker --no-browser\n  spine login tracker --logout",
		Args:    cobra.ExactArgs(1),
	}
	noBrowser := command.Flags().Bool("no-browser", false, "only print the address to open")
	logout := command.Flags().Bool("logout", false, "forget the server's tokens instead")
	command.RunE = func(command *cobra.Command, args []string) error {
		server, err := o.remoteServer(args[0])
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeoutCause(command.Context(), 10*time.Minute, errors.New("nobody finished it within 10 minutes"))
		defer cancel()
		out, outcome := command.OutOrStdout(), "Logged in to %s.\n"
		if *logout {
			outcome, err = "Logged out of %s.\n", oauth.Logout(ctx, server)
		} else {
			err = oauth.Login(ctx, server, personAt(command.InOrStdin(), out, !*noBrowser))
		}
		if errors.Is(err, oauth.ErrNoLogin) {
			outcome = "%s does not ask for a login.\n"
		} else if err != nil {
			return fmt.Errorf("the login to %s failed: %s", server.Name, widget.Safe(err.Error()))
		}
		fmt.Fprintf(out, outcome, server.Name)
		return nil
	}
	return command
}

// remoteServer returns the named entry with its variables expanded.
func (o *options) remoteServer(name string) (configs.Server, error) {
	cfg, err := o.load()
	if err != nil {
		return configs.Server{}, err
	}
	var remotes []string
	for _, server := range cfg.Servers {
		switch remote := server.Transport != configs.TransportStdio; {
		case server.Name == name && remote:
			return server.Expanded()
		case server.Name == name:
			return server, fmt.Errorf("%s is a local program on stdio; only a server with a url has a login", name)
		case remote:
			remotes = append(remotes, server.Name)
		}
	}
	if remotes == nil {
		return configs.Server{}, fmt.Errorf("%s has no server %q, and none with a url", cfg.Path, name)
	}
	return configs.Server{}, fmt.Errorf("%s has no server %q; did you mean %q?", cfg.Path, name, configs.Nearest(name, remotes))
}

func personAt(in io.Reader, out io.Writer, openBrowser bool) oauth.Person {
	pasted := make(chan string, 1)
	return oauth.Person{Pasted: pasted, Visit: func(address string) {
		fmt.Fprintf(out, "Open this address to log in:\n\n  %s\n\n"+
			"If the browser is on another machine, its last page will not load: paste that page's address here.\n", widget.Safe(address))
		if openBrowser {
			browser.Stdout, browser.Stderr = nil, nil
			go func() { _ = browser.OpenURL(address) }() // with no browser, the address is on the screen
		}
		go func() {
			for lines := bufio.NewScanner(in); lines.Scan(); {
				if strings.TrimSpace(lines.Text()) != "" {
					pasted <- lines.Text()
					return
				}
			}
		}()
	}}
}
