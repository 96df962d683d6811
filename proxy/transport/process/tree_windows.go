package process

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a Job Object. Windows kills its processes when its handle closes,
// which it does however spine ends.
type tree struct{ job windows.Handle }

func prepare(path string, args []string) (*exec.Cmd, error) {
	command := exec.Command(path, args...)
	// Suspended, it can start nothing before it is in the job.
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".cmd" && extension != ".bat" {
		return command, nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return nil, err
	}
	command.Path = filepath.Join(system, "cmd.exe")
	command.SysProcAttr.CmdLine, err = batchCommandLine(path, args)
	return command, err
}

func startTree(command *exec.Cmd, child *Child) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	t := &tree{job}
	err = t.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	if err == nil {
		err = child.start(command)
	}
	if err == nil {
		err = t.adopt(command.Process.Pid)
		if err != nil {
			err = errors.Join(err, command.Process.Kill(), command.Process.Release())
		}
	}
	if err != nil {
		t.kill()
		return nil, err
	}
	return t, nil
}

func (t *tree) setLimits(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// adopt puts a suspended process into the job, and lets it run.
func (t *tree) adopt(pid int) error {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if err := windows.AssignProcessToJobObject(t.job, process); err != nil {
		return fmt.Errorf("joining the job object: %w", err)
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (t *tree) remember() {}

// stop gives both graces at once, since Windows has no gentler way than closing the input.
// What a program leaves when it stops cleanly may be a daemon that others use, and lives.
func (t *tree) stop(exited <-chan struct{}, succeeded func() bool, grace Grace) {
	if closedWithin(exited, grace.Input+grace.Terminate) && succeeded() {
		_ = t.setLimits(0) // failing that, they end with the job
	}
	t.kill()
}

func (t *tree) kill() { _ = windows.CloseHandle(t.job) }

// ReapWith does nothing on Windows, which ends the jobs itself.
func ReapWith(...string) {}

// Reap does nothing on Windows.
func Reap([]string) error { return nil }
