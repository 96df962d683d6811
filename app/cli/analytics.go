package cli

import (
	"context"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/store"
	"spine/views/report"
)

func analyticsCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:     "analytics",
		Short:   "Chart use, latency, tokens, savings and the budget",
		Example: "  spine analytics\n  spine analytics --hours 168 --json-output",
		Args:    cobra.NoArgs,
	}
	hours := hoursFlag(command)
	asJSON := command.Flags().Bool("json-output", false, "print JSON")
	return o.reading(command, func(ctx context.Context, s *store.Store, cfg *configs.Config) error {
		analytics, err := report.Analyse(ctx, s, cfg, *hours)
		if err != nil {
			return err
		}
		out := report.To(command.OutOrStdout())
		if *asJSON {
			return out.JSON(analytics)
		}
		return out.Analytics(analytics)
	})
}
