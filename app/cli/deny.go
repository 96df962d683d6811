package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"spine/ipc"
	"spine/views/widget"
)

func denyCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:     "deny ID",
		Short:   "Refuse a held call",
		Long:    "Refuse a held call, or take back an approval that has not been used yet.",
		Example: "  spine deny 3f9c1a7be204\n  spine deny 3f9c1a7be204 --reason 'use the staging database'",
	}
	reason := command.Flags().StringP("reason", "r", "", "what to tell the assistant")
	return o.onHeld(command, func(ctx context.Context, held heldCall) error {
		if err := held.decide(ctx, "spine deny", ipc.DecisionDeny, *reason); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "Denied %s on %s.\n", widget.Safe(held.Tool), widget.Safe(held.Server))
		return nil
	})
}
