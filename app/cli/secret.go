package cli

import "github.com/spf13/cobra"

func secretCommand(*options) *cobra.Command { return &cobra.Command{Use: "secret"} }
