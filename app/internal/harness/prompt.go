package harness

import (
	"context"
	"regexp"
	"time"

	"spine/app/demo/peer"
	"spine/testdata/wait"
)

// AwaitArmed waits until the cockpit's prompt takes keys, which it shows in bold.
func (term *Terminal) AwaitArmed() {
	term.t.Helper()
	ready := regexp.MustCompile(`\x1b\[1m(\x1b\[[\d;]+m| )*a(\x1b\[[\d;]*m)+ (approve|once)`)
	wait.Until(term.t, "the prompt to arm", func() bool { return ready.MatchString(term.Tmux("capture-pane", "-p", "-e")) })
}

// Read takes as long over a form as a person does. spine ignores a faster answer.
func Read() { time.Sleep(600 * time.Millisecond) }

// Person answers each form so, after reading it.
func Person(answer Object) peer.Handler {
	return func(context.Context, peer.Message) (any, error) {
		Read()
		return answer, nil
	}
}
