package host

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach starts a program outside the window's console, and outside its job if
// that lets it go. If not, it ends with that job, and another window starts it anew.
func detach(args, env []string, output *os.File) (err error) {
	for _, breakaway := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		command := exec.Command(args[0], args[1:]...)
		command.Env, command.Dir, command.Stdout = env, filepath.Dir(args[0]), output
		command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP | breakaway}
		err = command.Start()
		if err == nil {
			return command.Process.Release()
		}
	}
	return err
}
