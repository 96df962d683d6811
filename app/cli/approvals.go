package cli

import "github.com/spf13/cobra"

func approvalsCommand(*options) *cobra.Command { return &cobra.Command{Use: "approvals"} }
