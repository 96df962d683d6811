package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/project"
	"spine/views/wizard"
)

func trustCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:   "trust",
		Short: "Review this project's own spine.toml, and let it run",
		Long: "Show what the spine.toml of the project that you are in would run and allow, and ask whether it may.\n" +
			"Until you say y, nothing in it runs. A change to what it runs or allows needs your trust anew.",
		Example: "  spine trust\n  spine trust --revoke",
		Args:    cobra.NoArgs,
	}
	revoke := command.Flags().Bool("revoke", false, "take the trust back")
	command.RunE = func(command *cobra.Command, _ []string) error {
		file, user, err := o.projectFile()
		if err != nil {
			return err
		}
		if !*revoke {
			return trust(command.Context(), file, user)
		}
		if err := file.Revoke(); err != nil {
			return err
		}
		fmt.Fprintln(command.OutOrStdout(), "Nothing in it runs any more.")
		return nil
	}
	return command
}

func trust(ctx context.Context, file *configs.ProjectFile, user *configs.Config) error {
	ui, trusted := wizard.New(false), file.Trusted
	if err := setup.Trust(ui, file, user); err != nil || trusted {
		return err
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	setupProxy().PrepareTrusted(ctx, ui.Printer, file, user)
	return nil
}

// projectFile returns the spine.toml that needs trust here, and the config that it adds to.
func (o *options) projectFile() (*configs.ProjectFile, *configs.Config, error) {
	var file *configs.ProjectFile
	user, err := o.loadOrDefault()
	switch {
	case errors.Is(err, configs.ErrUntrusted) || err == nil && user.Found:
		path, _ := configs.Locate(o.config)
		file, user = configs.ReadProjectFile(path, true), configs.Default()
	case err != nil:
		return nil, nil, err
	default:
		file = user.ProjectFile(project.Current())
	}
	if file == nil {
		return nil, nil, errors.New("there is nothing to trust: this project has no spine.toml of its own at its top")
	}
	return file, user, nil
}
