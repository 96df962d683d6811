package cli

import "github.com/spf13/cobra"

func callCommand(*options) *cobra.Command { return &cobra.Command{Use: "call"} }
