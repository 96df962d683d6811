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
	"spine/ipc"
	"spine/store"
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
			return printStatus(ctx, cfg, err)
		}
		nextAction, err := runCockpit(ctx, cfg, err)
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
	fallback := configs.Default()
	path, err := configs.Locate(flag)
	if errors.Is(err, configs.ErrNotFound) {
		return fallback, nil
	}
	if err != nil {
		return fallback, err
	}
	cfg, err := configs.Load(path)
	if err != nil {
		fallback.Path = path
		return fallback, err
	}
	return cfg, nil
}

func runCockpit(ctx context.Context, cfg *configs.Config, configError error) (app.NextAction, error) {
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
	own := &ownProxy{}
	defer own.stop()
	return app.Run(ctx, app.Options{Config: cfg, ConfigError: configError, Client: client, Pause: sockets, Store: trail.open,
		StartProxy: own.start})
}

func printStatus(ctx context.Context, cfg *configs.Config, configError error) error {
	sockets := ipc.Dir(configs.UserDirs().Run)
	status := app.Status{Config: cfg.Path, ConfigError: configError, Paused: sockets.Paused(), Proxies: sockets.Look(ctx)}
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
