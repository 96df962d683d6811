//go:build unix

package setup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"spine/testdata/need"
)

const (
	noTrim    = "TRIMPATH="      // spares the tests a second compilation of every dependency
	buildTime = 10 * time.Minute // with nothing cached, on a busy machine
)

// do runs a program with the developer's environment.
func (u user) do(dir, program string, args ...string) {
	u.t.Helper()
	command := exec.Command(need.Program(u.t, program), args...)
	command.Dir = dir
	u.finish(command, buildTime, 0)
}

// steadyFolder returns a free path outside the checkout that is the same in each
// run, since Go's build cache goes by the path of a source.
func (u user) steadyFolder() string {
	cache, err := os.UserCacheDir()
	folder := filepath.Join(cache, "spine-test", fmt.Sprintf("clone-%.6x", sha256.Sum256([]byte(need.Root(u.t)))))
	lock := flock.New(folder + ".lock")
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(folder), 0o755)); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { lock.Close() })
	if free, _ := lock.TryLock(); !free || os.RemoveAll(folder) != nil { // another run has it
		return u.t.TempDir()
	}
	return folder
}

func TestInstallFromAGitURL(t *testing.T) {
	u := newUser(t)
	origin, clone := t.TempDir(), u.steadyFolder()
	git := func(args ...string) {
		u.do(need.Root(t), "git", append([]string{"--git-dir", origin, "--work-tree", ".",
			"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	}
	u.do(origin, "git", "init", "--bare") // of the files as they are, committed or not
	git("add", "--all")
	git("commit", "--message", "Release")
	git("tag", "--no-sign", "v4.5.6")
	u.do(origin, "git", "clone", "file://"+origin, clone)
	u.do(clone, "make", "install", "PREFIX="+u.Files, noTrim)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(u.Files, "bin", "spine")
	u.holds(u.finish(exec.Command(program, "--version"), buildTime, 0), "4.5.6")
	u.mainJob(program)
}
