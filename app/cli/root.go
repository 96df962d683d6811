// Package cli is the command line: one file per command, and the only place
// that wires the proxy and the screens together.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"spine/views/widget"
)

// version is set by the linker in release builds.
var version = "0.2.1"

// options holds the flags that every command takes.
type options struct {
	config string
}

// exitCode ends a command that has already said what is wrong.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// Main runs the command line and returns the exit code: 0 for success, 1 for a
// failure, 2 for a mistake in the command itself.
func Main() int {
	root := rootCommand()
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	command, err := root.ExecuteC()
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case !started:
		fmt.Fprintf(os.Stderr, "spine: %s\nRun '%s --help' for usage.\n", widget.SafeLines(err.Error()), command.CommandPath())
		return 2
	}
	fmt.Fprintf(os.Stderr, "spine: %s\n", widget.SafeLines(err.Error()))
	return 1
}

// untilStopped returns a context that ends when the process is asked to stop.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// checked is for a command without arguments whose flags need a check. What it
// refuses is a mistake in the command line, with exit code 2.
func checked(check func(*cobra.Command) error) cobra.PositionalArgs {
	return cobra.MatchAll(cobra.NoArgs, func(command *cobra.Command, _ []string) error { return check(command) })
}

// takes is for a command with one argument, which what describes.
func takes(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("give " + what)
		}
		return nil
	}
}

func rootCommand() *cobra.Command {
	o := &options{}
	dashboard := dashboardCommand(o)
	root := &cobra.Command{
		Use:   "spine",
		Short: "A proxy that guards, audits and routes MCP, with a cockpit",
		Long: "spine stands between an MCP client and its servers. It guards and audits every call,\n" +
			"and saves tokens. Without a command it opens the cockpit.",
		Example: "  spine demo     see it work, with nothing to set up\n" +
			"  spine setup    put it in front of the servers that you have\n" +
			"  spine          watch calls and approve them",
		Version:       version,
		RunE:          dashboard.RunE,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&o.config, "config", "c", "", "the `file` to use as spine.toml")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Set up", demoCommand(o), setupCommand(o), initCommand(o), addCommand(o), removeCommand(o), trustCommand(o), verifyCommand(o), doctorCommand(o),
		loginCommand(o), secretCommand(o), modelCommand(o))
	group("Run", serveCommand(o), dashboard, webCommand(o), toolsCommand(o), callCommand(o), hookCommand(o))
	group("Decide", approvalsCommand(o), approveCommand(o), denyCommand(o))
	group("Report", changesCommand(o), undoCommand(o), auditCommand(o), analyticsCommand(o), exportCommand(o))
	root.AddCommand(reapCommand(), hostCommand(), trialCommand(o))
	return root
}
