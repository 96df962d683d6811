package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/proxy/scan"
	"spine/store"
	"spine/store/changes"
	"spine/views/report"
)

// How many changes are listed unless --last says otherwise.
const (
	listedChanges     = 50
	listedChangesJSON = 1000
)

func changesCommand(o *options) *cobra.Command {
	command := &cobra.Command{
		Use:   "changes [ID | FILTER...]",
		Short: "List what calls have changed, or show one change's diff",
		Long: "Lists the changes that tools have made, newest first. With an ID it shows that change's diff, with secrets masked.\n" +
			"FILTER is the filter language of the cockpit; its free text is also looked for in paths.",
		Example: "  spine changes\n  spine changes project:shop since:1h README\n  spine changes -- -tool:bash\n  spine changes 42",
	}
	asJSON := command.Flags().Bool("json", false, "print JSON: an array of changes, or one with its diffs")
	last := command.Flags().UintP("last", "n", listedChanges, fmt.Sprintf("how many changes to list; 0 lists all; with --json, %d unless given", listedChangesJSON))
	var query changes.Query
	command.Args = func(_ *cobra.Command, args []string) (err error) {
		query.Filter, err = store.ParseFilter(strings.Join(args, " "))
		return err
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := o.loadOrDefault()
		if err != nil {
			return err
		}
		kept := changes.Open(cfg.Changes)
		defer kept.Close()
		out := report.To(command.OutOrStdout())
		var id changes.ID
		if len(args) == 1 && id.UnmarshalText([]byte(args[0])) == nil {
			return showChange(command.Context(), kept, id, cfg, out, *asJSON)
		}
		query.Limit = int(*last)
		if *asJSON && !command.Flags().Changed("last") {
			query.Limit = listedChangesJSON
		}
		if cfg.Path != "" { // without a config, the limits are not known
			err = kept.Prune()
		}
		return errors.Join(listChanges(command.Context(), kept, query, out, *asJSON), err)
	}
	return command
}

func listChanges(ctx context.Context, kept *changes.Store, query changes.Query, out *report.Output, asJSON bool) error {
	found, err := kept.List(ctx, query)
	switch {
	case err != nil:
	case asJSON:
		err = out.ChangesJSON(found)
	case len(found) == 0:
		fmt.Fprintln(os.Stderr, "No changes. They appear once a tool has written something that matches.")
	default:
		err = out.Changes(found)
	}
	if err == nil && len(found) > 0 && len(found) == query.Limit {
		fmt.Fprintf(os.Stderr, "These are the newest %d; -n 0 lists all.\n", len(found))
	}
	return err
}

func showChange(ctx context.Context, kept *changes.Store, id changes.ID, cfg *configs.Config, out *report.Output, asJSON bool) error {
	change, files, err := kept.Diff(ctx, id, maskFor(cfg))
	switch {
	case err != nil:
		return err
	case asJSON:
		return out.JSON(struct {
			*changes.Change
			Files []changes.FileDiff `json:"files"`
		}{change, files})
	}
	return out.Change(change, files)
}

// maskFor returns what hides secrets in a file's text, whatever scrub_logs says.
func maskFor(cfg *configs.Config) func(string) string {
	scanner := scan.New()
	scanner.Configure(cfg)
	return scanner.Rules().MaskText
}
