package cli

import "github.com/spf13/cobra"

func denyCommand(*options) *cobra.Command { return &cobra.Command{Use: "deny"} }
