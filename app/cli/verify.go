package cli

import "github.com/spf13/cobra"

func verifyCommand(*options) *cobra.Command { return &cobra.Command{Use: "verify"} }
