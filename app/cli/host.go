package cli

import (
	"github.com/spf13/cobra"

	"spine/proxy/host"
)

// hostCommand is what a proxy starts to share a server with others.
func hostCommand() *cobra.Command {
	return &cobra.Command{
		Use:    host.Command + " SOCKET",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := untilStopped(command.Context())
			defer stop()
			return host.Run(ctx, args[0])
		},
	}
}
