package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"spine/configs"
	"spine/configs/project"
	"spine/proxy/upstream/oauth"
	"spine/views/widget"
)

func loginCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to a remote server",
		Long: "Log in to a remote server with OAuth. The tokens go to the system's keyring,\n" +
			"or to an owner-only file where there is none. Proxies that are running pick them up.",
		Example: "  spine login tracker\n  spine login tracker --no-browser\n  spine login tracker --device\n  spine login tracker --logout",
		Args:    takes("the name of one server"),
	}
	noBrowser := command.Flags().Bool("no-browser", false, "only print the address to open")
	device := command.Flags().Bool("device", false, "show a code to enter in a browser on any device")
	logout := command.Flags().Bool("logout", false, "forget the server's tokens instead")
	command.RunE = func(command *cobra.Command, args []string) error {
		server, err := o.remoteServer(project.Current(), args[0])
		if err != nil {
			return err
		}
		if *device && server.OAuth.Grant != configs.GrantClient {
			server.OAuth.Grant = configs.GrantDevice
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

// canLogIn takes a login as far as the point where a person would come in.
func canLogIn(ctx context.Context, server configs.Server) error {
	server, err := server.Expanded()
	if err != nil {
		return err
	}
	reached := errors.New("the login has reached the person")
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ask := func(string, string) { stop(reached) }
	err = oauth.Login(ctx, server, oauth.Person{Visit: ask, Enter: ask, Tell: func(string) {}})
	if errors.Is(context.Cause(ctx), reached) {
		return nil
	}
	return err
}

// remoteServer returns the named entry with its variables expanded.
func (o *options) remoteServer(in project.Project, name string) (configs.Server, error) {
	cfg, err := o.load()
	if err != nil {
		return configs.Server{}, err
	}
	var remotes []string
	for _, server := range cfg.Within(in).Servers {
		switch remote := server.Transport != configs.TransportStdio; {
		case strings.EqualFold(server.Name, name) && remote:
			server.Enabled = true // a login runs its headers_command either way
			expanded, err := cfg.WithProfileParams(server).Expanded()
			return expanded, cmp.Or(err, checkCommand(cfg, server))
		case strings.EqualFold(server.Name, name):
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
	pasted := make(chan string)
	readPasted := sync.OnceFunc(func() {
		go func() {
			for lines := bufio.NewScanner(in); lines.Scan(); {
				if strings.TrimSpace(lines.Text()) != "" {
					pasted <- lines.Text()
				}
			}
		}()
	})
	return oauth.Person{
		Pasted: pasted,
		Tell:   func(advice string) { fmt.Fprintln(out, advice) },
		Enter: func(address, code string) {
			fmt.Fprintf(out, "Open this address on any device:\n\n  %s\n\nThe code is %s\n", widget.Safe(address), widget.Safe(code))
		},
		Visit: func(address, redirect string) {
			fmt.Fprintf(out, "Open this address to log in:\n\n  %s\n\n"+
				"If the browser is on another machine, its last page will not load: paste that page's address here.\n"+
				"If the provider refuses the redirect to %s, set oauth.redirect_host and oauth.callback_port.\n", widget.Safe(address), redirect)
			if openBrowser {
				openInBrowser(address)
			}
			readPasted()
		},
	}
}

// openInBrowser does not wait. With no browser, the address is on the screen.
func openInBrowser(address string) {
	browser.Stdout, browser.Stderr = nil, nil
	go func() { _ = browser.OpenURL(address) }()
}
