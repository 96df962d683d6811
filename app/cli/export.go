package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/store"
	"spine/views/report"
)

func exportCommand(o *options) *cobra.Command {
	var format, path string
	var filter store.Filter
	command := &cobra.Command{
		Use:     "export",
		Short:   "Write the audit trail as CSV or JSON",
		Example: "  spine export -o today.csv\n  spine export -f json --hours 720 -e policy_deny",
		Args: checked(func(*cobra.Command) error {
			format = strings.ToLower(format)
			if format != "csv" && format != "json" {
				return fmt.Errorf("--format must be csv or json, not %q", format)
			}
			return nil
		}),
	}
	hours := hoursFlag(command)
	command.Flags().StringVarP(&format, "format", "f", "csv", "csv or json")
	command.Flags().StringSliceVarP(&filter.Types, "event", "e", nil, "only events of this `type`")
	command.Flags().StringVarP(&path, "output", "o", "", "write to this `file`, not to standard output")
	return o.reading(command, func(ctx context.Context, s *store.Store, cfg *configs.Config) error {
		filter.Since = time.Now().Add(-time.Duration(min(*hours, report.MaxHours)) * time.Hour)
		export := (*report.Output).ExportCSV
		if format == "json" {
			export = (*report.Output).ExportJSON
		}
		if path == "" || path == "-" {
			_, err := export(report.To(command.OutOrStdout()), s.Forward(ctx, filter, 0))
			return err
		}
		file, err := createExport(path, cfg)
		if err != nil {
			return err
		}
		count, err := export(report.To(file), s.Forward(ctx, filter, 0))
		if err := errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("%s is incomplete: %w", path, err)
		}
		command.PrintErrf("Exported %s to %s.\n", report.Rows(count), path)
		return nil
	})
}

// createExport opens an owner-only file, unless that would wipe the store, its
// key or the config.
func createExport(path string, cfg *configs.Config) (*os.File, error) {
	if target, err := os.Stat(path); err == nil && target.Mode().IsRegular() {
		for _, ownPath := range append(cfg.OwnPaths(), store.KeyFile()) {
			if own, _ := os.Stat(ownPath); os.SameFile(target, own) {
				return nil, fmt.Errorf("%s is one of spine's own files; name another", path)
			}
		}
		_ = os.Chmod(path, 0o600) // another user's file may still be written
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}
