package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/store"
)

// openStore opens the store for a report: the SQLite file db if that is given,
// and otherwise the store of the config in force, or of none.
func (o *options) openStore(db string) (*store.Store, *configs.Config, error) {
	cfg, err := o.loadOrDefault()
	if db != "" {
		if err != nil && o.config == "" { // a file that is named needs no config
			cfg, err = configs.Default(), nil
		}
		if _, missing := os.Stat(db); missing != nil {
			return nil, nil, fmt.Errorf("--db names no store: %w", missing)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if db != "" {
		cfg = new(*cfg)
		cfg.Spine.AuditDB, cfg.Store.URL = db, ""
	}
	s, err := store.Open(cfg)
	return s, cfg, err
}

// reading gives a report command its --db flag, and runs it on the open store.
func (o *options) reading(command *cobra.Command, run func(context.Context, *store.Store, *configs.Config) error) *cobra.Command {
	db := dbFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		s, cfg, err := o.openStore(*db)
		if err != nil {
			return err
		}
		_ = s.Deliver(command.Context()) // if a team's database cannot be reached, the report says so
		return errors.Join(run(command.Context(), s, cfg), s.Close())
	}
	return command
}

func dbFlag(command *cobra.Command) *string {
	return command.Flags().String("db", "", "read this SQLite store, not the config's")
}

// hoursFlag adds --hours to a command, and its check to the command's Args.
func hoursFlag(command *cobra.Command) *int {
	hours := command.Flags().Int("hours", 24, "how far to look back")
	command.Args = cobra.MatchAll(command.Args, func(*cobra.Command, []string) error {
		if *hours < 1 {
			return errors.New("--hours must be 1 or more")
		}
		return nil
	})
	return hours
}
