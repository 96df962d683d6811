package cli

import "github.com/spf13/cobra"

func auditCommand(*options) *cobra.Command { return &cobra.Command{Use: "audit"} }
