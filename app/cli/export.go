package cli

import "github.com/spf13/cobra"

func exportCommand(*options) *cobra.Command { return &cobra.Command{Use: "export"} }
