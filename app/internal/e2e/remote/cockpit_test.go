package remote_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/wait"
)

func TestTheCockpitAddsAURLAndLogsIn(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	opened := filepath.Join(home.Files, "opened")
	for _, name := range []string{"xdg-open", "open"} {
		if err := os.Chmod(home.Write("bin/"+name, "#!/bin/sh\necho \"$1\" > "+opened+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	home.Env = append(home.Env, "PATH="+filepath.Join(home.Files, "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"))
	client, term := home.Config("").Serve(), home.Terminal(100, 30)
	term.Await("1 proxy")
	term.Press("5", "n", "Down", "Enter")
	term.Type("cloud\r" + a.URL + "/mcp\x13")
	term.Await("Log in to cloud", a.URL+"/ask")
	var address []byte
	wait.Until(t, "the browser", func() bool {
		address, _ = os.ReadFile(opened)
		return strings.HasSuffix(string(address), "\n")
	})
	page, err := http.Get(strings.TrimSpace(string(address)))
	if err != nil {
		t.Fatal(err)
	}
	page.Body.Close()
	term.AwaitGone("Log in to cloud")
	term.Await("● ready")
	wait.Until(t, "its tools", func() bool { return len(client.Tools()) > 0 })
}
