package cli

import (
	"context"
	"errors"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy"
	"spine/proxy/upstream/oauth"
	"spine/views"
)

// cockpitServers implements views.ServerManager.
type cockpitServers struct{ *options }

func (cockpitServers) CachedTools(cfg *configs.Config) ([]ipc.Tool, error) {
	return proxy.Listed(cfg, "")
}

func (cockpitServers) Check(ctx context.Context, cfg *configs.Config, name string) (ipc.Server, error) {
	server := cfg.Server(name)
	if server == nil || !server.Enabled {
		return ipc.Server{}, errors.New(name + " works in a project: choose one first, or open the cockpit in one")
	}
	servers, _, err := setupProxy().CheckOnly(ctx, cfg, *server)
	if err != nil {
		return ipc.Server{}, err
	}
	return servers[0], nil
}

func (c cockpitServers) Add(ctx context.Context, cfg *configs.Config, server views.NewServer, ask func(string, bool) (string, error)) (ipc.Server, error) {
	addition := setup.Addition{Path: cfg.Path, Force: server.Force, Proxy: setupProxy(), Ask: ask}
	words, err := setup.Words(server.Command)
	switch {
	case err != nil:
	case server.Profile != "":
		addition.Server, err = setup.ProfileServer(cfg, server.Profile, words)
		addition.Server.Name = server.Name
	case server.URL != "":
		addition.Server, err = setup.URLServer(server.Name, server.URL)
	default:
		addition.Server = setup.CommandServer(server.Name, words)
	}
	if err != nil {
		return ipc.Server{}, err
	}
	if err := (addFlags{env: server.Env, headers: server.Headers}).apply(&addition); err != nil {
		return ipc.Server{}, err
	}
	if server.Project != "" {
		addition.Server.Projects = []string{configs.Escape(server.Project)}
	}
	added, err := addition.Run(ctx)
	if errors.Is(err, setup.ErrDoesNotStart) {
		err = errors.New("It does not start: " + setup.Cause(added.Status))
	}
	if err == nil && len(added.Secrets) > 0 && setup.Works(added.Status) {
		c.cacheTools(ctx, server.Name)
	}
	return added.Status, err
}

// cacheTools lists a new server again, since its check saw its secrets and not their names.
func (c cockpitServers) cacheTools(ctx context.Context, name string) {
	if cfg, err := c.load(); err == nil {
		_, _ = c.Check(ctx, cfg.Everywhere(project.Current()), name) // the screen offers to try again
	}
}

func (c cockpitServers) Login(ctx context.Context, in project.Project, name string, show func(address, code string), pasted <-chan string) (advice string, err error) {
	server, err := c.remoteServer(in, name)
	if err != nil {
		return "", err
	}
	err = oauth.Login(ctx, server, oauth.Person{
		Pasted: pasted, Enter: show, Tell: func(text string) { advice = text },
		Visit: func(address, _ string) {
			show(address, "")
			openInBrowser(address)
		},
	})
	return advice, err
}
