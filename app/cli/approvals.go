package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"spine/configs"
	"spine/ipc"
	"spine/ipc/team"
	"spine/store"
	"spine/store/event"
	"spine/views/report"
	"spine/views/widget"
)

func approvalsCommand(o *options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "approvals",
		Short:   "List the calls that wait for approval",
		Long:    "List the calls that the running proxies hold, oldest first.",
		Example: "  spine approvals\n  spine approvals --json | jq -r '.[].id'",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			calls, done := o.heldCalls(command)
			defer done()
			out := command.OutOrStdout()
			if asJSON {
				return report.To(out).JSON(calls)
			}
			for _, held := range calls {
				held.print(out)
				fmt.Fprintf(out, "  %s\n\n", ansi.Truncate(widget.Safe(held.Arguments), 200, "…"))
			}
			if len(calls) == 0 {
				fmt.Fprintln(out, "No call waits for approval.")
			} else {
				fmt.Fprintln(out, "'spine approve ID' shows a call whole before it asks. 'spine deny ID' refuses it.")
			}
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return command
}

// heldCall is a hold, and the proxy that has it.
type heldCall struct {
	ipc.Hold
	Proxy  string `json:"proxy"`
	source ipc.Source
}

// heldCalls asks the proxies of this machine and of the team, and warns of those
// that do not answer. The calls can be decided on until done is called.
func (o *options) heldCalls(command *cobra.Command) (calls []heldCall, done func()) {
	calls, done = []heldCall{}, func() {}
	warn := func(problem string) { fmt.Fprintln(command.ErrOrStderr(), "spine:", widget.Safe(problem)) }
	seen := map[string]bool{}
	add := func(source ipc.Source, proxies []ipc.State) {
		for _, proxy := range proxies {
			if proxy.Problem != "" {
				warn("proxy " + proxy.ID + ": " + proxy.Problem)
			}
			for _, hold := range proxy.Holds {
				if !seen[proxy.ID] {
					calls = append(calls, heldCall{hold, proxy.ID, source})
				}
			}
			seen[proxy.ID] = true
		}
	}
	local := ipc.Dir(configs.UserDirs().Run)
	add(local, local.Look(command.Context()))
	// A config that is broken must not keep a person from the local calls.
	if config, err := o.load(); err == nil && config.Store.URL != "" {
		s, err := store.Open(config)
		if err == nil {
			done = func() { s.Close() }
			var proxies []ipc.State
			proxies, err = team.Source{Store: s}.Look(command.Context())
			add(team.Source{Store: s}, proxies)
		}
		if err != nil {
			warn("the team's proxies are left out: " + err.Error())
		}
	}
	slices.SortStableFunc(calls, func(a, b heldCall) int { return a.Created.Compare(b.Created) })
	return calls, done
}

// onHeld makes command one that takes the id of a held call.
func (o *options) onHeld(command *cobra.Command, run func(context.Context, heldCall) error) *cobra.Command {
	command.Args = takes("the ID of one held call. 'spine approvals' lists them")
	command.RunE = func(command *cobra.Command, args []string) error {
		calls, done := o.heldCalls(command)
		defer done()
		for _, held := range calls {
			if strings.EqualFold(held.ID, args[0]) {
				return run(command.Context(), held)
			}
		}
		return fmt.Errorf("no call %q is held: it may have been decided, or have expired; 'spine approvals' lists those that are", args[0])
	}
	command.ValidArgsFunction = func(command *cobra.Command, _ []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		calls, done := o.heldCalls(command)
		defer done()
		for _, held := range calls {
			ids = append(ids, cobra.CompletionWithDesc(widget.Safe(held.ID), widget.Safe(held.Tool)))
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

func (h heldCall) print(out io.Writer) {
	state := "expires in " + widget.Countdown(time.Until(h.Expires))
	if h.Approved {
		state = "approved: tell the assistant to go on"
	}
	if h.FormIn != "" {
		state = "waiting in " + h.FormIn + ", until its form is closed"
	}
	fmt.Fprintln(out, widget.Safe(fmt.Sprintf("%s  %s on %s, from %s (%s)", h.ID, h.Tool, h.Server, widget.Joined(" · ", strings.TrimSpace(h.User+" "+h.Client), event.ProjectName(h.Project)), state)))
	for _, reason := range h.Reasons {
		fmt.Fprintln(out, "  held because", widget.Safe(reason))
	}
	if h.NotUndoable != "" {
		fmt.Fprintln(out, "  not undoable:", widget.Safe(h.NotUndoable))
	}
	for _, path := range h.Paths[:min(len(h.Paths), 10)] {
		fmt.Fprintln(out, "  names", widget.Safe(path))
	}
}

// decide gives the proxy a decision, made with the named command.
func (h heldCall) decide(ctx context.Context, through, decision, reason string) error {
	return h.source.Do(ctx, h.Proxy, ipc.Command{
		Action: ipc.ActionDecide, Hold: h.ID, Decision: decision, Reason: reason, Via: "with " + through,
	})
}
