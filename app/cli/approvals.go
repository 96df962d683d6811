package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"spine/configs"
	"spine/ipc"
	"spine/views/widget"
)

func approvalsCommand(*options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "approvals",
		Short:   "List the calls that wait for approval",
		Long:    "List the calls that the proxies on this machine hold, oldest first.",
		Example: "  spine approvals\n  spine approvals --json | jq -r '.[].id'",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			calls, out := heldCalls(command), command.OutOrStdout()
			if asJSON {
				return json.NewEncoder(out).Encode(calls)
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
	Proxy string `json:"proxy"`
}

// heldCalls asks every proxy, and warns of those that do not answer.
func heldCalls(command *cobra.Command) []heldCall {
	calls := []heldCall{}
	for _, proxy := range ipc.Dir(configs.UserDirs().Run).Look(command.Context()) {
		if proxy.Problem != "" {
			fmt.Fprintf(command.ErrOrStderr(), "spine: proxy %s: %s\n", widget.Safe(proxy.ID), widget.Safe(proxy.Problem))
		}
		for _, hold := range proxy.Holds {
			calls = append(calls, heldCall{hold, proxy.ID})
		}
	}
	slices.SortStableFunc(calls, func(a, b heldCall) int { return a.Created.Compare(b.Created) })
	return calls
}

func findHeld(command *cobra.Command, id string) (heldCall, error) {
	for _, held := range heldCalls(command) {
		if strings.EqualFold(held.ID, id) {
			return held, nil
		}
	}
	return heldCall{}, fmt.Errorf("no call %q is held: it may have been decided, or have expired; 'spine approvals' lists those that are", id)
}

// completeHeld completes the id of a held call.
func completeHeld(command *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, held := range heldCalls(command) {
			ids = append(ids, cobra.CompletionWithDesc(held.ID, widget.Safe(held.Tool)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func (h heldCall) print(out io.Writer) {
	state := "expires in " + widget.Countdown(time.Until(h.Expires))
	if h.Approved {
		state = "approved: tell the assistant to go on"
	}
	fmt.Fprintln(out, widget.Safe(fmt.Sprintf("%s  %s on %s, from %s (%s)", h.ID, h.Tool, h.Server, strings.TrimSpace(h.User+" "+h.Client), state)))
	for _, reason := range h.Reasons {
		fmt.Fprintln(out, "  held because", widget.Safe(reason))
	}
	for _, path := range h.Paths[:min(len(h.Paths), 10)] {
		fmt.Fprintln(out, "  names", widget.Safe(path))
	}
}

// decide gives the proxy a decision, made with the named command.
func (h heldCall) decide(ctx context.Context, through, decision, reason string) error {
	return ipc.Dir(configs.UserDirs().Run).Do(ctx, h.Proxy, ipc.Command{
		Action: ipc.ActionDecide, Hold: h.ID, Decision: decision, Reason: reason, By: ipc.Person() + " with " + through,
	})
}
