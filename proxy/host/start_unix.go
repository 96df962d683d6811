//go:build unix

package host

import (
	"os"
	"os/exec"
	"syscall"
)

// detach starts a program outside the window's session and its tree of processes,
// either of which a client may kill as a whole. The shell is there only to exit.
func detach(args, env []string, output *os.File) error {
	command := exec.Command("/bin/sh", append([]string{"-c", `"$@" &`, "sh"}, args...)...)
	command.Env, command.Dir, command.Stdout = env, "/", output
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command.Run()
}
