package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/views/wizard"
)

func initCommand(o *options) *cobra.Command {
	var flags wizardFlags
	command := &cobra.Command{
		Use:     "init",
		Short:   "Write ./spine.toml, and print the entry for a client",
		Long:    "Write a config and print the entry that starts spine with it. No client's file is changed.\nWithout a terminal it asks nothing.",
		Example: "  spine init\n  spine init --quick --path team/spine.toml",
		RunE: func(command *cobra.Command, _ []string) error {
			flags.locate(cmp.Or(o.config, configs.FileName))
			if _, err := os.Stat(flags.Path); err == nil && !flags.Force {
				return fmt.Errorf("%s already exists; --force replaces it", flags.Path)
			}
			flags.Quick = flags.Quick || !flags.accessible && !wizard.OnTerminal()
			return flags.run(command)
		},
	}
	flags.add(command)
	return command
}
