//go:build unix

package changes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/testdata/need"
)

func TestLookingForUncommittedWorkRunsNothingOfTheRepository(t *testing.T) {
	need.Program(t, "git")
	repository, marker := localfs.Real(t.TempDir()), filepath.Join(t.TempDir(), "ran")
	prepare := exec.Command("sh", "-ec", `git init -q
		echo old > notes.txt
		git add notes.txt
		git -c user.name=test -c user.email=test@example.com commit -qm first
		echo new > notes.txt
		echo '* filter=mark' > .git/info/attributes
		git config filter.mark.clean "touch '$0'; cat"
		git config core.fsmonitor "touch '$0'; false"`, marker)
	prepare.Dir = repository
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	config := &configs.Config{Servers: []configs.Server{{Name: "open"}, {Name: "confined", Sandbox: &configs.Sandbox{Enabled: true}}}}
	for server, want := range map[string][]string{"open": {filepath.Join(repository, "notes.txt")}, "confined": nil} {
		c := &call.Call{Tool: &call.Tool{Server: server}, Session: &call.Session{}}
		c.Access.SideEffects.Discards = []string{repository}
		if got := guessedPaths(t.Context(), c, config); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", server, got, want)
		}
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("a program that the repository names has run")
	}
}
