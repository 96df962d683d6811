package cli

import "github.com/spf13/cobra"

func webCommand(*options) *cobra.Command { return &cobra.Command{Use: "web"} }
