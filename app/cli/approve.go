package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spine/configs"
	"spine/ipc"
	"spine/views/widget"
	"spine/views/wizard"
)

func approveCommand(o *options) *cobra.Command {
	return o.onHeld(&cobra.Command{
		Use:   "approve ID",
		Short: "Show a held call, and ask whether it may run",
		Long: "Show a held call with all its arguments, and ask whether it may run.\n" +
			"It needs a terminal, and has no flag that skips the question: only a person approves.",
		Example: "  spine approve 3f9c1a7be204",
	}, approveHeld)
}

func approveHeld(ctx context.Context, held heldCall) error {
	if !wizard.OnTerminal() {
		return errors.New("approve needs a terminal, so that a person sees the call first")
	}
	// What the call is comes last, where long arguments cannot push it off the screen.
	fmt.Printf("%s\n\n", widget.JSON(held.Arguments))
	held.print(os.Stdout)
	if held.Approved {
		return nil
	}
	decision := askDecision(held)
	if decision == "" {
		fmt.Printf("Not approved. The call stays held; 'spine deny %s' refuses it.\n", widget.Safe(held.ID))
		return exitCode(1)
	}
	if err := held.decide(ctx, "spine approve", decision, ""); err != nil {
		return err
	}
	fmt.Println("Approved. If the assistant has stopped to wait, tell it to go on.")
	return nil
}

// askDecision returns "" for any answer that does not approve.
func askDecision(held heldCall) string {
	decisions := map[string]string{"y": ipc.DecisionApprove, "yes": ipc.DecisionApprove, "a": ipc.DecisionApprove}
	keys := "y"
	fmt.Println("\n  y  run it once")
	for _, choice := range [][2]string{{"s", ipc.DecisionSession}, {"f", ipc.DecisionFolder}, {"o", ipc.DecisionServer}} {
		if key, grants := choice[0], held.SessionGrants(choice[1]); len(grants) > 0 {
			decisions[key], keys = choice[1], keys+"/"+key
			fmt.Printf("  %s  run it, and for the session allow %s\n", key, widget.Safe(configs.JoinGrants(grants)))
		}
	}
	if held.Tainted {
		decisions["c"], keys = ipc.DecisionClear, keys+"/c"
		fmt.Println("  c  run it, and clear the caution after the injection")
	}
	fmt.Printf("Approve? [%s/N] ", keys)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return decisions[strings.ToLower(strings.TrimSpace(answer))]
}
