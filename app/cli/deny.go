package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"spine/ipc"
	"spine/views/widget"
)

func denyCommand(*options) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:               "deny ID",
		Short:             "Refuse a held call",
		Long:              "Refuse a held call, or take back an approval that has not been used yet.",
		Example:           "  spine deny 3f9c1a7be204\n  spine deny 3f9c1a7be204 --reason 'use the staging database'",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeHeld,
		RunE: func(command *cobra.Command, args []string) error {
			held, err := findHeld(command, args[0])
			if err != nil {
				return err
			}
			if err := held.decide(command.Context(), "spine deny", ipc.DecisionDeny, reason); err != nil {
				return errors.New(widget.Safe(err.Error()))
			}
			fmt.Fprintf(command.OutOrStdout(), "Denied %s on %s.\n", widget.Safe(held.Tool), widget.Safe(held.Server))
			return nil
		},
	}
	command.Flags().StringVarP(&reason, "reason", "r", "", "what to tell the assistant")
	return command
}
