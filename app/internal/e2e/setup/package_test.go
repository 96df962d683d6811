package setup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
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

func newPackager(t *testing.T) user {
	if runtime.GOOS == "windows" {
		t.Skip("the Makefile needs a POSIX shell")
	}
	return newUser(t)
}

// mainJob has an installed spine guard a server: a read passes, a write waits
// for a person, and both are in the trail.
func (u user) mainJob(program, version string) {
	installed := func(args ...string) string {
		command := exec.Command(program, args...)
		command.Env, command.Dir = u.Env, u.Files
		return u.finish(command, wait.Patience, 0)
	}
	u.holds(installed("--version"), version)
	u.has(map[string]entry{"a": u.mock()})
	installed("setup", "--quick")
	u.holds(u.read(u.desktop), program)

	client, note := u.connect(u.read(u.desktop)), u.Write("note.txt", "old")
	u.holds(client.Call("read_file", harness.Object{"path": note}).Text(), "old")
	write := harness.Object{"path": note, "content": "new"}
	u.holds(client.Call("write_file", write).Text()+u.read(note), "confirmation_id", "old")
	person := u.Terminal(100, 30, "approve", gjson.Get(installed("approvals", "--json"), "0.id").String())
	person.Await("Approve?")
	person.Press("y", "Enter")
	person.Await("Approved")
	client.Call("write_file", write)
	client.Close()
	u.holds(u.read(note), "new")
	u.holds(installed("audit"), "read_file", "write_file")
}

func TestInstallFromAnArchive(t *testing.T) {
	u := newPackager(t)
	dist, name := t.TempDir(), fmt.Sprintf("spine_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	u.do(need.Root(t), "make", "dist", "DIST="+dist, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "VERSION=1.2.3", noTrim)
	u.holds(u.read(filepath.Join(dist, "checksums.txt")), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(u.read(filepath.Join(dist, name)))), name))
	folder := filepath.Dir(u.Write("My Programs (new)/keep", ""))
	u.do(folder, "tar", "xzf", filepath.Join(dist, name))
	u.holds(u.read(filepath.Join(folder, "LICENSE")), "MIT")
	u.holds(u.read(filepath.Join(folder, "configs", "plugins", "slack_filter.star")), "slack-filter")
	u.mainJob(filepath.Join(folder, "spine"), "1.2.3")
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
	u := newPackager(t)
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
	u.mainJob(filepath.Join(u.Files, "bin", "spine"), "4.5.6")
}
