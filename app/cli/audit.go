package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/store"
	"spine/store/event"
	"spine/views/report"
)

// auditRun is one run of spine audit.
type auditRun struct {
	command                          *cobra.Command
	filter                           store.Filter
	last, pruneDays                  int
	sessions, asJSON, follow, verify bool

	store *store.Store
	out   *report.Output
}

func auditCommand(o *options) *cobra.Command {
	a := &auditRun{}
	a.command = &cobra.Command{
		Use:   "audit [FILTER...]",
		Short: "Show, follow, verify or prune the audit trail",
		Long: "Show the newest rows of the audit trail, oldest first. In --event and --tool, * stands for any text.\n\n" +
			"A filter is words to look for, and terms such as tool:write or since:2h. Its keys are\n" +
			strings.Join(store.FilterKeys(), ", ") + ".\nA term that begins with - leaves rows out; put -- before the first of those.",
		Example: "  spine audit -n 50 --tool write_file\n  spine audit --security-only --follow\n" +
			"  spine audit project:shop effect:destructive since:today\n  spine audit -- .env -status:ok\n" +
			"  spine audit --sessions\n  spine audit --verify\n  spine audit --prune 90",
		Args: a.checkArgs,
	}
	flags := a.command.Flags()
	flags.IntVarP(&a.last, "last", "n", 20, "how many rows to show")
	flags.StringSliceVarP(&a.filter.Types, "event", "e", nil, "only events of this `type`")
	flags.StringArrayVarP(&a.filter.Tools, "tool", "t", nil, "only rows of the tool with this `name`")
	flags.StringSliceVarP(&a.filter.Sessions, "session", "s", nil, "only rows of the session whose `id` begins so")
	flags.BoolVar(&a.filter.Security, "security-only", false, "only security events")
	flags.BoolVar(&a.sessions, "sessions", false, "list sessions instead of rows")
	flags.BoolVar(&a.asJSON, "json", false, "print a JSON array; with --follow, one object a line")
	flags.BoolVar(&a.follow, "follow", false, "go on printing rows as they come")
	flags.BoolVar(&a.verify, "verify", false, "check that no row was changed or removed; exit 1 if one was")
	flags.IntVar(&a.pruneDays, "prune", 0, "remove the rows that are older than so many `days`")
	// Each of these ignores the filters, which nobody must think narrow a prune.
	for _, mode := range []string{"verify", "prune", "sessions"} {
		for _, flag := range []string{"event", "tool", "session", "security-only", "follow"} {
			a.command.MarkFlagsMutuallyExclusive(mode, flag)
		}
	}
	a.command.MarkFlagsMutuallyExclusive("verify", "prune", "sessions")
	return o.reading(a.command, a.run)
}

func (a *auditRun) checkArgs(command *cobra.Command, terms []string) error {
	if len(terms) > 0 && (a.verify || a.sessions || command.Flags().Changed("prune")) {
		return errors.New("--verify, --prune and --sessions take no filter")
	}
	filter, err := store.ParseFilter(strings.Join(terms, " "))
	if err != nil {
		return err
	}
	filter.Types = append(filter.Types, a.filter.Types...)
	filter.Tools = append(filter.Tools, a.filter.Tools...)
	for _, start := range a.filter.Sessions {
		filter.Sessions = append(filter.Sessions, start+"*")
	}
	filter.Security = a.filter.Security
	a.filter = filter
	if a.last < 0 || a.pruneDays < 0 {
		return errors.New("--last and --prune cannot be negative")
	}
	return command.ValidateFlagGroups()
}

func (a *auditRun) run(ctx context.Context, s *store.Store, _ *configs.Config) error {
	a.store, a.out = s, report.To(a.command.OutOrStdout())
	switch {
	case a.verify:
		return a.showVerdict(ctx)
	case a.command.Flags().Changed("prune"):
		return a.prune(ctx)
	case a.sessions:
		return a.showSessions(ctx)
	}
	return a.showRows(ctx)
}

func (a *auditRun) showVerdict(ctx context.Context) error {
	verdict, err := a.store.Verify(ctx)
	switch {
	case err != nil:
	case a.asJSON:
		err = a.out.JSON(verdict)
	default:
		err = a.out.Verdict(verdict)
	}
	if err == nil && verdict.Problem != "" {
		return exitCode(1)
	}
	return err
}

func (a *auditRun) prune(ctx context.Context) error {
	before := time.Now().AddDate(0, 0, -min(a.pruneDays, report.MaxHours/24))
	rows, err := a.store.Prune(ctx, before)
	if err != nil {
		return err
	}
	if a.asJSON {
		return a.out.JSON(map[string]int64{"pruned": rows})
	}
	_, err = fmt.Fprintf(a.command.OutOrStdout(), "Pruned %s from before %s.\n", report.Rows(rows), before.Format(time.DateTime))
	return err
}

func (a *auditRun) showSessions(ctx context.Context) error {
	sessions, err := a.store.Sessions(ctx, a.last)
	slices.Reverse(sessions)
	switch {
	case err != nil:
		return err
	case a.asJSON:
		return a.out.JSON(append([]store.Session{}, sessions...))
	case len(sessions) == 0:
		a.command.PrintErrf("No sessions in %s yet.\n", a.store.Name())
		return nil
	}
	return a.out.Sessions(sessions)
}

func (a *auditRun) showRows(ctx context.Context) error {
	newest, err := a.store.LastID(ctx)
	if err != nil {
		return err
	}
	rows := a.store.Tail(ctx, a.filter, newest, a.last)
	switch {
	case a.follow:
		return a.followRows(ctx, rows, newest)
	case a.asJSON:
		return a.out.EventsJSON(rows)
	}
	count, err := a.out.Events(rows)
	if err == nil && newest == 0 {
		a.command.PrintErrf("No rows in %s yet. They appear once a client has started spine serve.\n", a.store.Name())
	} else if err == nil && count == 0 {
		a.command.PrintErrln("No rows match.")
	}
	return err
}

func (a *auditRun) followRows(ctx context.Context, past iter.Seq2[event.Event, error], newest int64) error {
	ctx, stop := untilStopped(ctx)
	defer stop()
	show := func(events []event.Event) error { return a.out.More(events, a.asJSON) }
	for e, err := range past {
		if err == nil {
			err = show([]event.Event{e})
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
	if _, err := a.store.Follow(ctx, a.filter, newest, show); ctx.Err() == nil {
		return err
	}
	return nil
}
