package cli

import "github.com/spf13/cobra"

func doctorCommand(*options) *cobra.Command { return &cobra.Command{Use: "doctor"} }
