package cli

import "github.com/spf13/cobra"

func approveCommand(*options) *cobra.Command { return &cobra.Command{Use: "approve"} }
