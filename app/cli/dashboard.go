package cli

import "github.com/spf13/cobra"

func dashboardCommand(*options) *cobra.Command { return &cobra.Command{Use: "dashboard"} }
