package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/views/widget"
	"spine/views/wizard"
)

// addFlags are the flags of spine add.
type addFlags struct {
	env, headers, clients   []string
	project, force, sandbox bool
}

func addCommand(o *options) *cobra.Command {
	var flags addFlags
	command := &cobra.Command{
		Use:   "add NAME -- COMMAND… | NAME URL | PROFILE [ARG…]",
		Short: "Add a server to the config",
		Long: "Ask for the server's credentials, start it to check it, and add it to the config.\n" +
			"Credentials are kept as secrets. Running proxies take the server up at once.",
		Example: "  spine add github\n  spine add notes -- npx -y @acme/notes-mcp\n" +
			"  spine add tracker https://mcp.example.com/mcp\n  spine add db --project --env DB_PASSWORD -- ./db-server",
		Args: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); len(args) == 0 || strings.Contains(args[0], "://") || dash >= 0 && (dash != 1 || len(args) == 1) {
				return errors.New("give NAME -- COMMAND…, NAME URL, or PROFILE")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return o.add(command, flags, args) },
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w. A server's own flags follow --, as in: spine add NAME -- COMMAND…", err)
	})
	set := command.Flags()
	set.StringArrayVarP(&flags.env, "env", "e", nil, "a variable for the server, as `NAME=VALUE`; with NAME alone, spine asks for a secret")
	set.StringArrayVarP(&flags.headers, "header", "H", nil, "a header for a remote server, as `'NAME: VALUE'`")
	set.StringSliceVar(&flags.clients, "client", nil, "only for this client")
	set.BoolVar(&flags.project, "project", false, "only for the project that you are in")
	set.BoolVar(&flags.sandbox, "sandbox", false, "run it in a sandbox, or with =false in none; a known server gets one by itself")
	set.BoolVarP(&flags.force, "force", "f", false, "add it even if it does not start")
	return command
}

func (o *options) add(command *cobra.Command, flags addFlags, args []string) error {
	cfg, err := o.configToExtend()
	if err != nil {
		return err
	}
	addition := setup.Addition{Path: cfg.Path, Force: flags.force, Proxy: setupProxy(), Ask: askOn(command)}
	switch {
	case command.ArgsLenAtDash() == 1:
		addition.Server = setup.CommandServer(args[0], args[1:])
	case len(args) == 2 && strings.HasPrefix(strings.ToLower(args[1]), "http"):
		addition.Server, err = setup.URLServer(args[0], args[1])
	default:
		addition.Server, err = setup.ProfileServer(cfg, args[0], args[1:])
	}
	if err != nil {
		return err
	}
	if err := flags.apply(&addition); err != nil {
		return err
	}
	if command.Flags().Changed("sandbox") {
		addition.Sandbox = &flags.sandbox
	}
	out := wizard.NewPrinter(command.OutOrStdout())
	addition.OfferSandbox = func() (bool, error) {
		if wizard.OnTerminal() {
			ui := wizard.New(false)
			wanted := ui.Sandbox(addition.Server.Name)
			return wanted, ui.Err()
		}
		out.Line(wizard.Note, addition.Server.Name, "gets no sandbox, since it may not work in one; --sandbox gives it one")
		return false, nil
	}
	added, err := addition.Run(command.Context())
	if errors.Is(err, setup.ErrDoesNotStart) {
		out.Line(wizard.Bad, added.Status.Name, setup.Cause(added.Status))
		if added.Status.Sandbox != nil {
			out.Line(wizard.Note, added.Status.Name, "was tried in a sandbox: add it with --force and give it what it lacks, or with --sandbox=false")
		}
	}
	if err != nil {
		return err
	}
	if added.Status.State != ipc.ServerLogin {
		setup.Report(out, added.Status, cfg.Path)
	}
	setup.ReportSandbox(out, added.Config, added.Status)
	if added.Inside.Name != "" {
		setup.ReportUnfit(out, added.Inside)
	}
	if len(added.Secrets) > 0 {
		out.Line(wizard.Good, "Secrets", strings.Join(added.Secrets, ", "))
	}
	out.Line(wizard.Good, "Added to", cfg.Path)
	if !setup.Connected(cfg.Path) {
		out.Line(wizard.Note, "Clients", "none starts spine with this config yet: 'spine setup' connects them")
	}
	if !addition.Server.In(project.Project{}).Enabled {
		out.Line(wizard.Note, added.Status.Name, "works in each session's project, so a session outside any does not have it")
	}
	if added.Status.State != ipc.ServerLogin {
		return nil
	}
	if !wizard.OnTerminal() {
		out.Say("\nIt needs a login: run 'spine login %s'.", added.Status.Name)
		return nil
	}
	login := loginCommand(o)
	login.SetContext(command.Context())
	return login.RunE(login, []string{added.Status.Name})
}

// configToExtend returns the config in force, or the defaults at the place for a new one.
func (o *options) configToExtend() (*configs.Config, error) {
	cfg, err := o.load()
	if !errors.Is(err, configs.ErrNotFound) && !errors.Is(err, configs.ErrUntrusted) && !errors.Is(err, os.ErrNotExist) {
		return cfg, err
	}
	path := configs.UserFile()
	if configs.IsNamed(o.config) {
		path, _ = configs.Locate(o.config)
	}
	return configs.Parse(path, nil)
}

func (f addFlags) apply(addition *setup.Addition) error {
	server := &addition.Server
	local := server.Transport == configs.TransportStdio
	if local && len(f.headers) > 0 || !local && len(f.env) > 0 {
		return errors.New("--env is for a command, and --header for a URL")
	}
	server.Env, server.Headers = map[string]string{}, map[string]string{}
	for _, variable := range f.env {
		if name, value, given := strings.Cut(variable, "="); given {
			server.Env[name] = value
		} else {
			addition.Credentials = append(addition.Credentials, name)
		}
	}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return errors.New("write a header as 'NAME: VALUE'")
		}
		server.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	named, err := setup.Named(f.clients...)
	for _, client := range named {
		server.Clients = append(server.Clients, client.ID)
	}
	if f.project {
		root := project.Current().Root
		if root == "" {
			return errors.New("--project needs a project, and the home folder and / are none")
		}
		server.Projects = []string{configs.Escape(root)}
	}
	return err
}

// askOn reads each answer from the terminal, a secret unseen, or as a line of
// standard input. An empty one stands for the variable of that name.
func askOn(command *cobra.Command) func(what string, secret bool) (string, error) {
	lines := bufio.NewReader(command.InOrStdin())
	return func(what string, secret bool) (string, error) {
		command.PrintErrf("It needs %s: ", widget.Safe(what))
		var answer []byte
		stdin := int(os.Stdin.Fd())
		if secret && term.IsTerminal(stdin) {
			answer, _ = term.ReadPassword(stdin)
		} else {
			answer, _ = lines.ReadBytes('\n')
		}
		if secret || !term.IsTerminal(stdin) {
			command.PrintErrln()
		}
		value := cmp.Or(strings.TrimSpace(string(configs.Text(answer))), os.Getenv(what))
		if value == "" {
			return "", fmt.Errorf("nothing was given for %s, so nothing was changed", what)
		}
		return value, nil
	}
}
