package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/configs/project"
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
			out := wizard.NewPrinter(command.OutOrStdout())
			cfg, err := o.loadToVerify(out)
			if err != nil {
				return err
			}
			for _, server := range cfg.Servers {
				if refused := checkCommand(cfg, server); refused != nil {
					err = errors.Join(err, fmt.Errorf("%s: server %s: %w", cfg.Path, server.Name, refused))
				}
			}
			if err != nil {
				return err
			}
			printConfig(out, cfg)
			return nil
		},
	}
}

// loadToVerify also checks a file that is not trusted, since nothing in it will run.
func (o *options) loadToVerify(out wizard.Printer) (*configs.Config, error) {
	path, err := configs.Locate(o.config)
	if err != nil {
		return nil, err
	}
	cfg, err := configs.Load(path)
	if err != nil {
		return nil, err
	}
	file := cfg.ProjectFile(project.Current())
	if file != nil && file.Err != nil {
		return nil, file.Err
	}
	if problem := untrusted(o.config); problem != "" {
		out.Line(wizard.Warn, "Project", problem)
	}
	return cfg.With(file), nil
}

// checkCommand applies the command guard to a server that would be started,
// unless its command is a variable that is not set here.
func checkCommand(cfg *configs.Config, server configs.Server) error {
	command, unset := configs.Expand(server.Program())
	if server.Enabled && command != "" && unset == nil {
		return process.CheckCommand(command, cfg.Security.AllowedCommands)
	}
	return nil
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
