package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
	"spine/configs/vault"
	"spine/ipc"
	"spine/views/wizard"
)

// CommandServer returns the entry for a command line that was typed in this folder.
func CommandServer(name string, words []string) configs.Server {
	s := configs.DefaultServer()
	s.Name, s.Command, s.Args, s.Cwd = name, words[0], append([]string(nil), words[1:]...), clientDir
	s = pinned(s)
	return placed(s, s.Cwd)
}

// pinned makes a server always start in this folder if its command line has a path from here.
func pinned(s configs.Server) configs.Server {
	fromHere := func(word string) bool {
		if _, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(word, "-") {
			word = value
		}
		dotted := strings.HasPrefix(filepath.ToSlash(word), "./") || strings.HasPrefix(filepath.ToSlash(word), "../")
		return dotted || strings.ContainsAny(word, `./\`) && !filepath.IsAbs(word) && exists(word)
	}
	if s.Cwd == clientDir && (fromHere(s.Command) || slices.ContainsFunc(s.Args, fromHere)) {
		here, _ := os.Getwd()
		s.Cwd = configs.Escape(here)
	}
	return s
}

// URLServer returns the entry for a remote server.
func URLServer(name, address string) (s configs.Server, err error) {
	s = configs.DefaultServer()
	s.Name, s.URL = name, address
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return s, errors.New("a URL starts with https://, and a command follows --")
	}
	s.Transport, err = transportOf(fields{}, s)
	return s, err
}

// ProfileServer returns the entry that starts a profile's server, with args in
// place of the usual ones if there are any.
func ProfileServer(cfg *configs.Config, name string, args []string) (configs.Server, error) {
	var names []string
	for _, p := range cfg.Profiles() {
		if len(p.Start.Command) == 0 {
			continue
		}
		if strings.EqualFold(p.Name, name) {
			if len(args) == 0 {
				args = p.Start.Args
			}
			s := CommandServer(p.Name, slices.Concat(p.Start.Command, args))
			if cfg.ProfileOf(&s) != p {
				s.Profile = p.Name
			}
			return s, nil
		}
		names = append(names, p.Name)
	}
	if len(args) > 0 {
		return configs.Server{}, fmt.Errorf("there is no profile %q. A command follows --, as in: spine add %[1]s -- %s\nA URL starts with https://, and the profiles are %s",
			name, strings.Join(args, " "), strings.Join(names, ", "))
	}
	return configs.Server{}, fmt.Errorf("there is no profile %q; did you mean %q? Give a URL or '-- COMMAND', or one of %s",
		name, configs.Nearest(name, names), strings.Join(names, ", "))
}

// Addition adds one server to a config. It prints nothing, so any screen can use it.
type Addition struct {
	Path   string // of the config, which need not exist
	Server configs.Server
	// Credentials names further variables of the server's environment to ask for.
	Credentials []string
	Force       bool // add it even if it does not start
	// Sandbox, if set, says whether it gets one. Otherwise its profile does, or else OfferSandbox, if set.
	Sandbox      *bool
	OfferSandbox func() (bool, error)
	Proxy        Proxy
	// Ask returns the person's value for something that the server needs.
	Ask func(what string, secret bool) (string, error)

	secrets map[string]string // that the person has given, by name
}

// Added is the outcome of an Addition.
type Added struct {
	Status  ipc.Server
	Inside  ipc.Server      // how it failed in a sandbox, if that is why it has none
	Config  *configs.Config // with the server
	Secrets []string        // the names of those that were stored
}

// ErrDoesNotStart says that a server failed its check. Added.Status has the cause.
var ErrDoesNotStart = errors.New("it does not start, so nothing was changed; --force adds it all the same")

// Run asks for the server's credentials, checks it, and only then stores anything.
func (a *Addition) Run(ctx context.Context) (added Added, err error) {
	previous, err := readOptional(a.Path)
	if err != nil {
		return added, err
	}
	d := &draft{path: a.Path, text: previous}
	if len(previous) == 0 {
		d.text = []byte(newConfig)
	}
	cfg, err := d.config()
	if err != nil {
		return added, err
	}
	if err := a.admit(d, cfg); err != nil {
		return added, err
	}
	if err := a.askCredentials(cfg.ProfileOf(&a.Server)); err != nil {
		return added, err
	}
	a.Server = unplaced(cfg, a.Server)
	if err := a.checkSandboxed(ctx, d, cfg, &added); err != nil {
		return added, err
	}
	if !Works(added.Status) && added.Status.State != ipc.ServerLogin && !a.Force {
		return added, ErrDoesNotStart
	}
	a.Server = pinned(a.Server) // the check may have made the file that an argument names
	d.text, d.err = configs.AddServer(d.text, a.Server)
	d.moveCredentials([]*offer{{imported: imported{server: a.Server}}})
	cfg, err = d.config()
	if err != nil {
		return added, err
	}
	for name, value := range texts(d.secrets, a.secrets) {
		if err := vault.Set(name, value); err != nil {
			return added, err
		}
		added.Secrets = append(added.Secrets, name)
	}
	slices.Sort(added.Secrets)
	if err := configs.Save(a.Path, d.text, previous); err != nil {
		return added, err
	}
	added.Config = cfg
	if Works(added.Status) {
		cfg.Servers = cfg.Servers[len(cfg.Servers)-1:]
		a.Proxy.PrepareAll(ctx, wizard.NewPrinter(io.Discard), cfg)
	}
	return added, nil
}

// admit refuses a server before anything is asked or started.
func (a *Addition) admit(d *draft, cfg *configs.Config) error {
	name := a.Server.Name
	if strings.EqualFold(name, configs.ReservedName) {
		return fmt.Errorf("%q is reserved for spine's own tools", name)
	}
	if slices.ContainsFunc(cfg.Servers, func(s configs.Server) bool { return strings.EqualFold(s.Name, name) }) {
		return fmt.Errorf("%s already has a server named %s: remove that one, or give this one another name, as in\n  spine add %[2]s-2 %s",
			a.Path, name, cmp.Or(a.Server.URL, "-- "+commandLine(a.Server)))
	}
	_, err := d.parseAlone(a.Server)
	return cmp.Or(err, a.Proxy.CheckCommand(cfg, a.Server))
}

func (a *Addition) askCredentials(profile *configs.Profile) error {
	var start configs.ProfileStart
	if profile != nil && a.Server.RunsHere() {
		start = profile.Start
	}
	for _, name := range slices.Concat(a.Credentials, start.Credentials, start.Settings) {
		if _, given := a.Server.Env[name]; given {
			continue
		}
		secret := !slices.Contains(start.Settings, name)
		value, err := a.Ask(name, secret)
		if err != nil {
			return err
		}
		if secret {
			value = a.keep(name, value)
		} else {
			value = configs.Escape(value)
		}
		a.Server.Env = texts(a.Server.Env, map[string]string{name: value})
	}
	for _, name := range a.Server.Secrets() {
		if _, err := vault.Get(name); !errors.Is(err, vault.ErrNotFound) || a.secrets[name] != "" {
			continue
		}
		value, err := a.Ask(name, true)
		if err != nil {
			return err
		}
		a.secrets = texts(a.secrets, map[string]string{name: value})
	}
	return nil
}

// keep notes a secret under a name of its own, and returns the reference to it.
func (a *Addition) keep(key, value string) string {
	name := freeName(a.Server.Name, key, value, a.secrets)
	a.secrets = texts(a.secrets, map[string]string{name: value})
	return "${secret:" + name + "}"
}

// check starts the server alone. One that refuses spine, and offers no login,
// is tried again with a token.
func (a *Addition) check(ctx context.Context, d *draft, cfg *configs.Config) (ipc.Server, error) {
	status, err := a.try(ctx, d, cfg)
	if err != nil || status.State != ipc.ServerLogin || a.Proxy.CanLogIn(ctx, a.revealed()) == nil {
		return status, err
	}
	if a.Force {
		return status, nil
	}
	token, err := a.Ask("a bearer token", true)
	if err != nil {
		return status, err
	}
	a.Server.Headers = texts(a.Server.Headers, map[string]string{"Authorization": "Bearer " + a.keep("token", strings.TrimPrefix(token, "Bearer "))})
	status, err = a.try(ctx, d, cfg)
	if status.State == ipc.ServerLogin {
		status.State, status.Error = ipc.ServerDown, "it refuses that token"
	}
	return status, err
}

func (a *Addition) try(ctx context.Context, d *draft, cfg *configs.Config) (ipc.Server, error) {
	server, err := d.parseAlone(a.revealed())
	if err != nil {
		return ipc.Server{}, err
	}
	if err := os.MkdirAll(filepath.Dir(a.Path), 0o700); err != nil {
		return ipc.Server{}, err
	}
	here := project.Current()
	here.Checkout = cmp.Or(here.Checkout, here.Folder) // outside a project, this folder stands in for one
	servers, _, err := a.Proxy.CheckOnly(ctx, cfg, server.In(here))
	if err != nil {
		return ipc.Server{}, err
	}
	return servers[0], nil
}

// revealed returns the server with the secrets that are not stored yet written out.
func (a *Addition) revealed() configs.Server {
	return a.Server.Map(func(_, text string) string {
		for name, value := range a.secrets {
			text = strings.ReplaceAll(text, "${secret:"+name+"}", configs.Escape(value))
		}
		return text
	})
}
