package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/configs/project"
	"spine/views/wizard"
)

func removeCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a server from the config",
		Long: "Remove a server, and the rules that allow its tools. Its denials and its secrets stay.\n" +
			"Running proxies stop it.",
		Example: "  spine remove github",
		Args:    takes("the name of one server"),
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := o.load()
			if err != nil {
				return err
			}
			name := args[0]
			at := slices.IndexFunc(cfg.Servers, func(s configs.Server) bool { return strings.EqualFold(s.Name, name) })
			if file := cfg.ProjectFile(project.Current()); at < 0 && file != nil && file.Err == nil && file.Config.Server(name) != nil {
				return fmt.Errorf("%s is the project's own server: --config %q removes it from there", name, file.Path)
			}
			if err := configs.EditFile(cfg.Path, func(data []byte) ([]byte, error) { return configs.RemoveServer(data, name) }); err != nil {
				return err
			}
			out := wizard.NewPrinter(command.OutOrStdout())
			out.Line(wizard.Good, name, "is removed from "+cfg.Path)
			for _, secret := range secretsOnlyOf(cfg.Servers, at) {
				out.Line(wizard.Note, "Secret", "no other server uses "+secret+": 'spine secret delete "+secret+"' forgets it")
			}
			return nil
		},
	}
}

func secretsOnlyOf(servers []configs.Server, at int) []string {
	if at < 0 {
		return nil
	}
	others := slices.Delete(slices.Clone(servers), at, at+1)
	return slices.DeleteFunc(servers[at].Secrets(), func(secret string) bool {
		return slices.ContainsFunc(others, func(s configs.Server) bool { return slices.Contains(s.Secrets(), secret) })
	})
}
