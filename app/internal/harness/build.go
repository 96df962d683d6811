// Package harness runs the built binary for black-box tests, each in a home of
// its own. Its waits end on a condition, and fail the test after wait.Patience.
package harness

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"spine/testdata/need"
)

// Binary returns the path of spine: $TEST_SPINE, or else one that is built with
// the race detector if the test is.
func Binary(t testing.TB) string {
	t.Helper()
	if given := os.Getenv("TEST_SPINE"); given != "" {
		return given
	}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build(t, "race/spine", "-race", ".")
	}
	return Build(t, "plain/spine", ".")
}

var builds sync.Map // name → func() (string, error)

// Build runs go build once per test binary. The output stays in the user's
// cache, so that other test packages find it up to date.
func Build(t testing.TB, name string, args ...string) string {
	t.Helper()
	root := need.Root(t)
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(root, name, args) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// The tools' own environment, from before any test changed it.
var (
	buildEnv    = os.Environ()
	cacheDir, _ = os.UserCacheDir()
)

func build(root, name string, args []string) (string, error) {
	path := filepath.Join(cacheDir, "spine-test", fmt.Sprintf("%.6x", sha256.Sum256([]byte(root))), name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	built := path + ".built"
	command := exec.Command("go", append([]string{"build", "-ldflags=-w", "-o", built}, args...)...)
	command.Dir, command.Env = root, buildEnv
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, install(built, path)
}

// install copies a program unless it is there already. Go build touches its output
// even if that is up to date, which a running spine takes for an upgraded server.
func install(from, to string) error {
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if installed, _ := os.ReadFile(to); bytes.Equal(installed, program) {
		return nil
	}
	if err := os.WriteFile(to+".new", program, 0o755); err != nil {
		return err
	}
	return os.Rename(to+".new", to)
}
