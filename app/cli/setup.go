package cli

import "github.com/spf13/cobra"

func setupCommand(*options) *cobra.Command { return &cobra.Command{Use: "setup"} }
