package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/changes"
	"spine/store/event"
	"spine/views/report"
	"spine/views/widget"
)

// undoRun is one run of spine undo.
type undoRun struct {
	session, since string
	force, yes     bool

	ids     []changes.ID
	filter  store.Filter
	kept    *changes.Store
	answers *bufio.Reader
}

func undoCommand(o *options) *cobra.Command {
	u := &undoRun{}
	command := &cobra.Command{
		Use:   "undo [ID...]",
		Short: "Put back the files that calls have changed",
		Long: "Puts back bytes, modes and links as they were before a change, all or nothing. If a file has changed\n" +
			"since, it says so and exits with 1. An undo is a change too, so it can be undone.",
		Example: "  spine undo 42\n  spine undo --session 3f9c1a7b\n  spine undo --since 10m",
		Args:    u.readArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := o.loadOrDefault()
			if err != nil {
				return err
			}
			u.kept, u.answers = changes.Open(cfg.Changes), bufio.NewReader(command.InOrStdin())
			defer u.kept.Close()
			return u.run(command.Context(), cfg)
		},
	}
	flags := command.Flags()
	flags.StringVar(&u.session, "session", "", "undo the changes of the session whose `id` begins so")
	flags.StringVar(&u.since, "since", "", "undo the changes since a `time`, such as 10m, 2h or today")
	flags.BoolVar(&u.force, "force", false, "after a question, also replace files that have changed since")
	flags.BoolVarP(&u.yes, "yes", "y", false, "answer yes to the questions")
	return command
}

func (u *undoRun) readArguments(_ *cobra.Command, args []string) (err error) {
	if (len(args) == 0) == (u.session+u.since == "") {
		return errors.New("give the ID of a change, or else --session or --since. 'spine changes' lists them")
	}
	if u.since != "" {
		u.filter, err = store.ParseFilter(`since:"` + u.since + `"`)
	}
	if u.session != "" {
		u.filter.Sessions = []string{u.session + "*"}
	}
	u.ids = make([]changes.ID, len(args))
	for i, arg := range args {
		if u.ids[i].UnmarshalText([]byte(arg)) != nil {
			return fmt.Errorf("%q is not the ID of a change. 'spine changes' lists them", arg)
		}
	}
	return err
}

func (u *undoRun) run(ctx context.Context, cfg *configs.Config) error {
	if len(u.ids) == 0 {
		if err := u.choose(ctx); err != nil {
			return err
		}
	}
	options := changes.UndoOptions{By: ipc.OwnAccount(), Via: "with spine undo", Commit: func(row event.Event) error {
		trail, err := store.Open(cfg)
		if err != nil {
			return err
		}
		defer trail.Close() // the row is stored by then, so a busy store is no reason to stop
		return errors.Join(trail.Commit(row), trail.Flush())
	}}
	done, err := u.kept.Undo(ctx, u.ids, options)
	if conflict, ok := errors.AsType[changes.Conflict](err); ok {
		if !u.force {
			return fmt.Errorf("nothing was undone: %w. --force undoes it all the same, and keeps what it replaces", err)
		}
		fmt.Println(widget.SafeLines(strings.Join(conflict, "\n")))
		if !u.confirm("Undo all the same? What is there now is kept, and can be brought back.", false) {
			return errors.New("nothing was undone")
		}
		options.Force = true
		done, err = u.kept.Undo(ctx, u.ids, options)
	}
	if err != nil {
		return err
	}
	ipc.Dir(configs.UserDirs().Run).Announce()
	fmt.Printf("Undid %s: %s.\n'spine undo %s' takes this back.\n", changes.Names(done.Undoes), widget.Safe(report.Paths(done)), done.ID)
	u.reportRest(ctx)
	return nil
}

// choose lists the changes that the flags select, and asks about those that can be undone.
func (u *undoRun) choose(ctx context.Context) error {
	found, err := u.kept.List(ctx, changes.Query{Filter: u.filter})
	if err != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(c *changes.Change) bool { return c.Undoes != nil || c.Status == changes.Undone })
	for _, c := range found {
		if u.session != "" && c.Session != found[0].Session {
			return fmt.Errorf("both %s and %s begin with %q; give more of the session's id", c.Session, found[0].Session, u.session)
		}
		if c.CanUndo() {
			u.ids = append(u.ids, c.ID)
		}
	}
	if len(found) == 0 {
		return errors.New("no change that matches is left to undo")
	}
	if err := report.To(os.Stdout).Changes(found); err != nil {
		return err
	}
	if len(u.ids) == 0 {
		return errors.New("none of these can be undone")
	}
	if !u.confirm(fmt.Sprintf("Undo %s?", widget.Count(len(u.ids), "change")), !term.IsTerminal(int(os.Stdin.Fd()))) {
		return errors.New("nothing was undone")
	}
	return nil
}

// confirm asks a question. withoutInput is the answer if standard input has ended.
func (u *undoRun) confirm(question string, withoutInput bool) bool {
	if u.yes {
		return true
	}
	fmt.Printf("%s [y/N] ", question)
	answer, err := u.answers.ReadString('\n')
	if !term.IsTerminal(int(os.Stdin.Fd())) || err != nil {
		fmt.Println()
	}
	if answer == "" {
		return withoutInput
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// reportRest names what the undone changes may have done besides.
func (u *undoRun) reportRest(ctx context.Context) {
	for _, id := range u.ids {
		if c, err := u.kept.Get(ctx, id); err == nil && c.NotUndoable != "" {
			fmt.Printf("Change %s may be undone only in part: %s.\n", id, widget.Safe(c.NotUndoable))
		}
	}
}
