package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spine/app/demo"
	"spine/configs/project"
	"spine/views/wizard"
)

func demoCommand(*options) *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "See spine at work, with nothing to set up",
		Long: "Opens the cockpit on a real proxy, with sample servers and a scripted assistant. It lives in a temporary\n" +
			"folder, and touches none of your files. Without a terminal it makes one tour and prints the trail.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runDemo(command) },
	}
	command.AddCommand(&cobra.Command{
		Use:    "server NAME [SITE]",
		Hidden: true,
		Args:   cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			return demo.Serve(args[0], strings.Join(args[1:], ""), os.Stdin, os.Stdout)
		},
	})
	return command
}

func runDemo(command *cobra.Command) (err error) {
	ctx, stop := untilStopped(command.Context())
	defer stop()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	watched := wizard.OnTerminal()
	d, err := demo.Start(self, !watched)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	if err := errors.Join(os.Setenv("SPINE_HOME", d.Home), os.Setenv("SPINE_CONFIG", d.Config), os.Setenv(project.FolderVariable, d.Project)); err != nil {
		return err
	}
	if watched {
		return openCockpit(ctx, d.Config)
	}
	select {
	case <-d.Toured():
	case <-ctx.Done():
	}
	d.Stop()
	audit := auditCommand(&options{config: d.Config})
	audit.SetArgs([]string{"--last", "100"})
	if err := audit.Execute(); err != nil {
		return err
	}
	alerts, err := d.Alerts()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "\nIts webhook delivered:\n%s\nRun 'spine demo' in a terminal to watch this live, and to approve the held calls.\n", alerts)
	return err
}
