package cockpit

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spine/app/internal/harness"
	"spine/testdata/wait"
)

var pictures = flag.String("pictures", "", "a folder to save pictures of the demo in")

// TestDemo goes through every screen of spine demo, on a dark terminal and, for pictures, on a light one.
func TestDemo(t *testing.T) {
	t.Parallel()
	const width, height = 132, 38
	for theme, background := range map[string]string{"dark": "#14171f", "light": "#fcfcfd"} {
		if theme == "light" && *pictures == "" {
			continue
		}
		t.Run(theme, func(t *testing.T) {
			t.Parallel()
			home := harness.NewHome(t)
			binary := harness.Binary(t)
			if *pictures != "" { // the demo's config names it, so it gets a short path
				binary = home.Write(filepath.Join(home.Files, "..", "bin", "spine"), harness.Content(binary))
				if err := os.Chmod(binary, 0o700); err != nil {
					t.Fatal(err)
				}
			}
			term := home.Terminal(width, height, "--version")
			term.Tmux("set", "-g", "window-style", "bg="+background)
			term.Tmux("respawn-pane", "-k", "env", "-u", "TMUX", "TERM=xterm-256color", "COLORTERM=truecolor", binary, "demo")
			screens := map[string]string{}
			look := func(name string, texts ...string) {
				term.Await(texts...)
				screens[name] = term.Tmux("capture-pane", "-p", "-e", "-N")
			}

			term.AwaitArmed()
			look("approval", "write_file?", "+ ")
			term.Press("a")
			if term.AwaitAny("wants to reach", "fetch_page?") == "wants to reach" { // only where there is a sandbox
				term.AwaitArmed()
				look("host", "shipping")
				term.Press("a")
			}
			term.Await("fetch_page?")
			term.AwaitArmed()
			look("leak", "get_issue")
			term.Press("D")
			term.Await("Denying")
			term.Type("that is private")
			term.Press("Enter")
			term.AwaitGone("fetch_page?")
			if *pictures != "" {
				time.Sleep(80 * time.Second) // for the charts to fill
			}
			look("overview", "demo assistant", "saved")
			term.Press("2")
			wait.Until(t, "the tour's first call, once history has loaded", func() bool {
				term.Press("G")
				return strings.Contains(term.Screen(), "─ files/list_directory")
			})
			term.Press("k", "k", "k", "k", "k", "k")
			look("calls", "github_token", "Guards", "Result")
			term.Press("R", "Enter")
			look("again", "First ✓ ok", "Now ✓ ok")
			term.Press("Escape")
			term.AwaitGone("Run again")
			term.Type("/tool:delete_repository\r")
			term.Await("(1 match)")
			term.Press("E")
			look("why", "spine.toml, line", `action = "deny"`)
			term.Press("8")
			term.Await("undone")
			look("changes", "Invoices are now sent")
			term.Press(":")
			term.Type("server")
			look("palette", "add a server")
			term.Press("Escape")
			term.AwaitGone("Every action")
			term.Press("4")
			term.Await("✓ intact", "path jail", "waiting")
			selectRow(t, term, "injection")
			look("security", "»")
			term.Press("g")
			term.Await("A accept", "partners")
			term.Press("A", "Enter")
			term.AwaitGone("nobody has accept")
			term.Press("5", "j", "j", "j")
			look("servers", "● ready", "Used by", "get_parcel")
			term.Press("g", "Enter", "j", "j", "R")
			look("try", "Try files/", "1 of 2")
			term.Press("Escape")
			term.AwaitGone("Try files/")
			term.Press("6")
			look("budget", "By session", "A turn")
			term.Press("7", "i")
			term.Type("[state_guard]\rmax_traked_files = 100\r\r")
			look("config", "✗ 1 error", "max_tracked_files")
			term.Press("C-c")
			awaitCleanExit(t, term)

			for name, screen := range screens {
				if *pictures != "" {
					picture(t, filepath.Join(*pictures, name+"-"+theme+".png"), screen, theme, width, height)
				}
			}
		})
	}
}

// selectRow moves down until the selected row has text.
func selectRow(t *testing.T, term *harness.Terminal, text string) {
	t.Helper()
	var keys []string
	for line := range strings.Lines(term.Screen()) {
		list, _, _ := strings.Cut(line, "││")
		if strings.Contains(list, "▌") {
			keys = []string{"g"}
		} else if keys != nil {
			keys = append(keys, "j")
		}
		if keys != nil && strings.Contains(list, text) {
			term.Press(keys...)
			return
		}
	}
	t.Fatalf("no row has %q", text)
}
