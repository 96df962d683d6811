package cli

import "github.com/spf13/cobra"

func modelCommand(*options) *cobra.Command { return &cobra.Command{Use: "model"} }
