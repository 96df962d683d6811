package process

import (
	"os"

	"golang.org/x/sys/unix"
)

func listProcesses() (entries []entry) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range processes {
		entries = append(entries, entryOf(&processes[i]))
	}
	return entries
}

// inspect returns the zero entry for a process that has ended.
func inspect(pid int) entry {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}
	}
	return entryOf(info)
}

func entryOf(p *unix.KinfoProc) entry {
	return entry{
		pid: int(p.Proc.P_pid), parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid),
		name: unix.ByteSliceToString(p.Proc.P_comm[:]), began: p.Proc.P_starttime.Sec,
	}
}

// environOf includes the arguments.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environ
}
