package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/clients"
	"spine/views/wizard"
)

func setupCommand(o *options) *cobra.Command {
	var flags wizardFlags
	var undo bool
	command := &cobra.Command{
		Use:   "setup",
		Short: "Put spine in front of the servers that your clients have",
		Long: "Move the servers of your MCP clients into spine.toml, and give each client one entry that\n" +
			"starts spine. It shows every change first, and backs each file up. It is safe to run again.",
		Example: "  spine setup\n  spine setup --quick --client cursor --client codex\n  spine setup --undo",
		RunE: func(command *cobra.Command, _ []string) error {
			if undo {
				return setup.Undo(wizard.NewPrinter(command.OutOrStdout()), flags.Clients)
			}
			flags.Connect = true
			flags.locate(cmp.Or(o.config, os.Getenv("SPINE_CONFIG"), configs.UserFile()))
			return flags.run(command)
		},
	}
	flags.add(command)
	command.Flags().BoolVar(&flags.NoHooks, "no-hooks", false, "do not send the clients' built-in tools through spine")
	command.Flags().BoolVar(&undo, "undo", false, "put the servers back into the clients")
	return command
}

// wizardFlags are the flags that setup and init share.
type wizardFlags struct {
	setup.Options
	accessible bool
}

func (w *wizardFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVarP(&w.Quick, "quick", "q", false, "ask nothing")
	flags.StringVarP(&w.Path, "path", "p", "", "the config to write")
	flags.BoolVarP(&w.Force, "force", "f", false, "back up an existing config, and start a new one")
	flags.BoolVar(&w.accessible, "accessible", false, "ask with plain prompts, for screen readers")
	names := flags.StringSlice("client", nil, "a client to take servers from: "+strings.Join(clients.IDs(), ", "))
	_ = command.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(clients.IDs(), cobra.ShellCompDirectiveNoFileComp))
	command.Args = checked(func(*cobra.Command) (err error) {
		w.Clients, err = setup.Named(*names...)
		return err
	})
}

// locate settles which file is written: --path, or else standard.
func (w *wizardFlags) locate(standard string) {
	w.Path, _ = configs.Locate(cmp.Or(w.Path, standard))
	if info, err := os.Stat(w.Path); err == nil && info.IsDir() {
		w.Path = filepath.Join(w.Path, configs.FileName)
	}
}

func (w *wizardFlags) run(command *cobra.Command) error {
	w.UI, w.Proxy, w.Watch = wizard.New(w.accessible), setupProxy(), time.Second
	return setup.Run(command.Context(), w.Options)
}
