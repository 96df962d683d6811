package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"spine/app"
	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/store"
	"spine/store/changes"
	"spine/views"
	"spine/views/wizard"
)

func dashboardCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "dashboard",
		Short: "Open the cockpit: watch calls, approve them and edit the config",
		Long: "The cockpit attaches to every proxy that runs or starts, and shows history when none does.\n" +
			"Press ? in it for the keys. Without a terminal it prints a short status.",
		Example: "  spine\n  spine dashboard --config work.toml\n  spine | cat",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return openCockpit(command.Context(), o.config)
		},
	}
}

// openCockpit shows the cockpit for the config that --config names, or for the usual one.
func openCockpit(ctx context.Context, configFlag string) error {
	for {
		cfg, err := cockpitConfig(configFlag)
		if !wizard.OnTerminal() || os.Getenv("TERM") == "dumb" {
			return printStatus(ctx, cfg, err, configFlag)
		}
		nextAction, err := runCockpit(ctx, cfg, err, configFlag)
		switch {
		case err != nil:
		case nextAction.Wizard:
			err = runSelf("setup")
		case nextAction.Demo:
			err = runSelf("demo")
		case nextAction.Config != "":
			configFlag = nextAction.Config
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// cockpitConfig always returns a config, since the cockpit is where a broken one is mended.
func cockpitConfig(flag string) (*configs.Config, error) {
	cfg, err := configs.Open(flag)
	switch fallback := configs.Default(); {
	case errors.Is(err, configs.ErrNotFound), errors.Is(err, configs.ErrUntrusted):
		return fallback, nil
	case err != nil:
		fallback.Path, _ = configs.Locate(flag)
		return fallback, err
	}
	return cfg, nil
}

// untrusted says why the spine.toml of this folder's project does not run, or nothing.
func untrusted(flag string) string {
	cfg, err := configs.Open(flag)
	if err == nil {
		err = cfg.ProjectFile(project.Current()).Problem()
	}
	if errors.Is(err, configs.ErrUntrusted) {
		return err.Error()
	}
	return ""
}

func runCockpit(ctx context.Context, cfg *configs.Config, configError error, configFlag string) (app.NextAction, error) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(io.Discard, nil))) // a log line would tear the screen
	sockets := ipc.Dir(configs.UserDirs().Run)
	trail := &lazyStore{config: cfg}
	defer trail.close()
	client, detach, err := attach(ctx, sockets, trail)
	if err != nil {
		return app.NextAction{}, err
	}
	defer detach()
	own := &ownProxy{found: cfg.Found}
	defer own.stop()
	kept := changes.Open(cfg.Changes)
	defer kept.Close()
	return app.Run(ctx, app.Options{Config: cfg, ConfigError: configError, Client: client, Pause: sockets, Store: trail.open,
		Changes: views.ChangeSource{Store: kept, Mask: maskFor},
		Caller:  cockpitCalls{sockets, cfg}, Servers: cockpitServers{&options{config: configFlag}},
		StartProxy: own.start, Untrusted: func() string { return untrusted(configFlag) }})
}

func printStatus(ctx context.Context, cfg *configs.Config, configError error, configFlag string) error {
	sockets := ipc.Dir(configs.UserDirs().Run)
	status := app.Status{Config: cfg.Path, ConfigError: configError, Untrusted: untrusted(configFlag), Paused: sockets.Paused(), Proxies: sockets.Look(ctx)}
	trail, err := store.Open(cfg)
	if err == nil {
		defer trail.Close()
		status.Today, err = trail.Summary(ctx, views.Midnight(time.Now(), 0))
	}
	status.StoreError = err
	status.Print(os.Stdout)
	if configError != nil {
		return exitCode(1)
	}
	return nil
}

// runSelf lends the terminal, and with it ctrl+c, to another of spine's commands.
func runSelf(name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	command := exec.Command(self, name)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitCode(max(exit.ExitCode(), 1))
	}
	return err
}
