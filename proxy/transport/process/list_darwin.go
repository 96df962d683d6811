package process

import (
	"os"

	"golang.org/x/sys/unix"
)

func listProcesses() []entry {
	var entries []entry
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, p := range processes {
		pid := int(p.Proc.P_pid)
		argsAndEnviron, _ := unix.SysctlRaw("kern.procargs2", pid)
		entries = append(entries, entry{pid: pid, parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid), mark: markIn(argsAndEnviron)})
	}
	return entries
}
