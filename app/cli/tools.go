package cli

import "github.com/spf13/cobra"

func toolsCommand(*options) *cobra.Command { return &cobra.Command{Use: "tools"} }
