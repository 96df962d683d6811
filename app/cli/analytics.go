package cli

import "github.com/spf13/cobra"

func analyticsCommand(*options) *cobra.Command { return &cobra.Command{Use: "analytics"} }
