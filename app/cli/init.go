package cli

import "github.com/spf13/cobra"

func initCommand(*options) *cobra.Command { return &cobra.Command{Use: "init"} }
