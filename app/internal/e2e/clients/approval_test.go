package clients

import (
	"testing"
	"time"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/testdata/wait"
)

// connected gives a client the filesystem server through spine, and returns a file for it.
func connected(t *testing.T, a *agent.Agent) (path string) {
	t.Helper()
	addFiles(t, a)
	a.Setup()
	return a.Home.Write("project/src/cart.js", "old\n")
}

func overwrite(path, text string) agent.Step {
	return agent.Call("write_file", object{"path": path, "content": text})
}

// decide presses a key in the cockpit's prompt about the call that has this text.
func decide(cockpit *harness.Terminal, text, key string) {
	cockpit.Await(text)
	cockpit.AwaitArmed()
	cockpit.Press(key)
}

func openCockpit(a *agent.Agent) *harness.Terminal {
	cockpit := a.Home.Terminal(160, 48)
	cockpit.Await("Overview")
	return cockpit
}

// after holds a step back until a channel is closed.
func after(ready <-chan struct{}, step agent.Step) agent.Step {
	return func(results []agent.Result) agent.ToolCall {
		select {
		case <-ready:
		case <-time.After(wait.Patience):
		}
		return step(results)
	}
}

func TestOneKeyInTheCockpitReleasesTheCall(t *testing.T) {
	eachClient(t, func(t *testing.T, a *agent.Agent) {
		path := connected(t, a)
		cockpit, attached := openCockpit(a), make(chan struct{})
		chat := a.Open(agent.Call("read_text_file", object{"path": path}),
			after(attached, overwrite(path, "approved text")), overwrite(path, "refused text"))
		harness.WantIn(t, chat.Result(0).Text, "old")
		cockpit.Await("read_text_file")
		close(attached)

		cockpit.Await("approved text")
		harness.WantIn(t, harness.Content(path), "old")
		decide(cockpit, "approved text", "a")
		pressed := time.Now()
		wait.Until(t, "the write", func() bool { return harness.Content(path) == "approved text" })
		t.Logf("written %v after the key", time.Since(pressed).Round(time.Millisecond))
		harness.WantIn(t, chat.Result(1).Text, "Successfully wrote")

		decide(cockpit, "refused text", "d")
		harness.WantIn(t, chat.Result(2).Text, "was denied by")
		harness.WantIn(t, harness.Content(path), "approved text")
	})
}

func TestTheFormDecidesWithoutACockpit(t *testing.T) {
	t.Parallel()
	for client, keys := range map[*agent.Client]struct{ approve, deny []string }{
		agent.ClaudeCode: {[]string{"Enter", "Enter"}, []string{"Down", "Right", "Enter"}},
		agent.Codex:      {[]string{"Enter"}, []string{"Up", "Enter"}},
	} {
		t.Run(client.ID, func(t *testing.T) {
			a := newAgent(t, client)
			path := connected(t, a)
			if client == agent.Codex { // it shows forms, and leaves spine's tools to spine
				a.Flags = []string{"-c", `mcp_servers.spine.default_tools_approval_mode="approve"`}
			}
			chat := a.Open(overwrite(path, "one\ntwo\nthree\n"), overwrite(path, "refused text"))
			answer := func(keys []string) {
				for _, key := range keys {
					harness.Read()
					chat.Terminal.Press(key)
				}
			}
			chat.Terminal.Await("Overwrite src/cart.js (3 lines)?")
			answer(keys.approve)
			harness.WantIn(t, chat.Result(0).Text, "Successfully wrote")

			// A cockpit that comes late says where the call waits, and cannot overrule a denial there.
			chat.Terminal.Await("refused text")
			cockpit := openCockpit(a)
			decide(cockpit, "answer its form", "a")
			cockpit.Await("close the form in")
			answer(keys.deny)
			harness.WantIn(t, chat.Result(1).Text, "was denied by the user through elicitation")
			harness.WantIn(t, harness.Content(path), "three")
		})
	}
}
