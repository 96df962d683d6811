package cli

import (
	"os"

	"github.com/spf13/cobra"

	"spine/proxy/transport/process"
)

// reapCommand is what the watchdog runs once spine has been killed.
func reapCommand() *cobra.Command {
	if self, err := os.Executable(); err == nil {
		process.ReapWith(self, "reap")
	}
	return &cobra.Command{
		Use:    "reap MARK INPUT-GRACE TERMINATE-GRACE SESSION GROUP",
		Hidden: true,
		Args:   cobra.ExactArgs(5),
		RunE:   func(_ *cobra.Command, args []string) error { return process.Reap(args) },
	}
}
