package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/vault"
)

const maxSecretSize = 1 << 20

func secretCommand(*options) *cobra.Command {
	command := &cobra.Command{
		Use:   "secret",
		Short: "Keep credentials out of the config",
		Long: "Keep credentials in the system's keyring, or in an owner-only file where there is none.\n" +
			"The config refers to one as ${secret:NAME}.",
		Example: "  spine secret set GITHUB_TOKEN\n  gh auth token | spine secret set GITHUB_TOKEN\n  spine secret list",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		&cobra.Command{Use: "set NAME", Short: "Store a secret, typed unseen or read from standard input", Args: secretName, RunE: setSecret},
		&cobra.Command{Use: "list", Short: "List the names of the secrets", Args: cobra.NoArgs, RunE: listSecrets},
		&cobra.Command{Use: "delete NAME", Short: "Forget a secret", Args: secretName, RunE: deleteSecret},
	)
	return command
}

func secretName(_ *cobra.Command, args []string) error {
	switch {
	case len(args) != 1:
		return errors.New("give the name alone: a value on the command line would stay in the shell's history")
	case !setup.ValidSecretName(args[0]):
		return errors.New("a secret's name has letters, digits, _, - and . only")
	}
	return nil
}

func setSecret(command *cobra.Command, args []string) (err error) {
	var data []byte
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		command.PrintErrf("Value of %s: ", args[0])
		data, err = term.ReadPassword(stdin)
		command.PrintErrln()
	} else {
		data, err = io.ReadAll(io.LimitReader(os.Stdin, maxSecretSize+1))
	}
	value := strings.TrimRight(string(configs.Text(data)), "\r\n")
	switch {
	case err != nil:
		return err
	case value == "" || len(data) > maxSecretSize:
		return errors.New("the value must not be empty, nor above 1 MiB; nothing was stored")
	}
	if err := vault.Set(args[0], value); err != nil {
		return err
	}
	place := vault.File()
	if vault.InKeyring(args[0]) {
		place = "the keyring"
	}
	fmt.Fprintf(command.OutOrStdout(), "Stored in %s. Write ${secret:%s} in the config.\n", place, args[0])
	return nil
}

func listSecrets(command *cobra.Command, _ []string) error {
	names, err := vault.Names()
	for _, name := range names {
		if setup.ValidSecretName(name) {
			fmt.Fprintln(command.OutOrStdout(), name)
		}
	}
	return err
}

func deleteSecret(_ *cobra.Command, args []string) error {
	if _, err := vault.Get(args[0]); errors.Is(err, vault.ErrNotFound) {
		return fmt.Errorf("there is no secret named %s", args[0])
	}
	return vault.Delete(args[0])
}
