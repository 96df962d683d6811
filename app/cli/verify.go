package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/proxy/transport/process"
	"spine/views/widget"
	"spine/views/wizard"
)

func verifyCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check the config, without starting anything",
		Long:    "Check the config and say which file it is. Each mistake comes with its line.\nThe exit code is 1 if the config is invalid.",
		Example: "  spine verify\n  spine verify --config ./spine.toml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := o.load()
			if err == nil {
				err = checkCommands(cfg)
			}
			if err != nil {
				return errors.New(widget.SafeLines(err.Error()))
			}
			printConfig(wizard.NewPrinter(command.OutOrStdout()), cfg)
			return nil
		},
	}
}

// checkCommands applies the command guard to every server that would be started.
func checkCommands(cfg *configs.Config) error {
	var refused []error
	for _, server := range cfg.Servers {
		command, unset := configs.Expand(server.Command)
		if !server.Enabled || server.Transport != configs.TransportStdio || unset != nil {
			continue
		}
		if err := process.CheckCommand(command, cfg.Security.AllowedCommands); err != nil {
			refused = append(refused, fmt.Errorf("%s: server %s: %w", cfg.Path, server.Name, err))
		}
	}
	return errors.Join(refused...)
}

func printConfig(p wizard.Printer, cfg *configs.Config) {
	p.Line(wizard.Good, "Config", cfg.Path+" is valid")
	var names []string
	for _, server := range cfg.Servers {
		if !server.Enabled {
			server.Name += " (off)"
		}
		names = append(names, server.Name)
	}
	if names != nil {
		p.Line(wizard.Good, "Servers", strings.Join(names, ", "))
	}
	if rules := len(cfg.Security.Tools); rules > 0 {
		p.Line(wizard.Good, "Rules", widget.Count(rules, "tool rule"))
	}
	if roots := cfg.Security.Path.AllowedRoots; len(roots) > 0 {
		p.Line(wizard.Good, "Folders", strings.Join(roots, ", "))
	}
	for _, warning := range cfg.Warnings() {
		p.Line(wizard.Warn, "Warning", warning)
	}
}
