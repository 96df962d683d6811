package cli

import "github.com/spf13/cobra"

func serveCommand(*options) *cobra.Command { return &cobra.Command{Use: "serve"} }
