package harness

import (
	"regexp"

	"spine/testdata/wait"
)

// AwaitArmed waits until the cockpit's prompt takes keys, which it shows in bold.
func (term *Terminal) AwaitArmed() {
	term.t.Helper()
	ready := regexp.MustCompile(`\x1b\[1m(\x1b\[[\d;]+m| )*a(\x1b\[[\d;]*m)+ approve`)
	wait.Until(term.t, "the prompt to arm", func() bool { return ready.MatchString(term.Tmux("capture-pane", "-p", "-e")) })
}
