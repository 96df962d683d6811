package cli

import "github.com/spf13/cobra"

func loginCommand(*options) *cobra.Command { return &cobra.Command{Use: "login"} }
