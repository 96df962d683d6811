package sandbox

import (
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func TestItStartsAtItsFirstCallAndHasTimeToStop(t *testing.T) {
	const diarist = `
const note = (word) => require("fs").appendFileSync(process.argv[2] + "/log", word + " ");
note("started");
setInterval(() => {}, 1000);
process.on("SIGTERM", () => { note("stopped"); process.exit(); });
`
	atEachLevel(t, func(t *testing.T, home *harness.Home) {
		home.Config(harness.Server("s", need.Program(t, "node"), home.Write("s.js", diarist+fetcher), path(home, "work")), "sandbox = {}\nlazy = true")
		client := home.Serve()
		client.AwaitTool("get").Close()
		wait.Until(t, "a clean stop", func() bool { return harness.Content(path(home, "work/log")) == "started stopped " })
		client = home.Serve()
		client.AwaitTool("get")
		if log := harness.Content(path(home, "work/log")); log != "started stopped " {
			t.Errorf("before any call: %s", log)
		}
		call(t, client, "get", object{"url": "data:,hello"}, "hello")
		client.Close()
		wait.Until(t, "another", func() bool { return harness.Content(path(home, "work/log")) == strings.Repeat("started stopped ", 2) })
	})
}

func TestAWriteFromInsideIsUndone(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "namespaces")
	client := home.Config(harness.Server("files", need.Peer(t, "node/node_modules/.bin/mcp-server-filesystem"), "~/work"), "sandbox = {}").Serve()
	notes := object{"path": path(home, "work/notes.txt")}
	call(t, client, "write_file", object{"path": notes["path"], "content": "spoilt"}, "Successfully")
	run(t, home, "notes.txt", "undo", "--since", "1h", "--yes")
	call(t, client, "read_text_file", notes, `"notes"`)
}
