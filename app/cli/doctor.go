package cli

import (
	"github.com/spf13/cobra"

	"spine/app/doctor"
	"spine/proxy/catalog/router/embedding"
	"spine/proxy/stage/plugins"
	"spine/views/wizard"
)

func doctorCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:        "doctor",
		SuggestFor: []string{"status", "check"},
		Short:      "Find what is broken, and say how to fix it",
		Long: "Check the config, start each server, and look at the clients' entries, PATH as a desktop app\n" +
			"has it, the store and its chain, permissions, the sandbox, proxies, plugins, the model and today's budget.\n" +
			"The exit code is 1 if something is broken.",
		Example: "  spine doctor\n  spine doctor --config ./spine.toml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			d := doctor.Doctor{
				Out: wizard.NewPrinter(command.OutOrStdout()), Config: o.config,
				Proxy: setupProxy(), Model: checkModel, Plugins: plugins.Check,
			}
			if !d.Run(command.Context()) {
				return exitCode(1)
			}
			return nil
		},
	}
}

func checkModel(name string) error {
	_, err := embedding.Identify(embedding.Folder(name))
	return err
}
