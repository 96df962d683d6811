package store

import "golang.org/x/sys/unix"

// processState gives no name for a process that is gone.
func processState(pid int) (name string, stopped bool) {
	const sstop = 4 // from sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", false
	}
	return unix.ByteSliceToString(info.Proc.P_comm[:]), info.Proc.P_stat == sstop
}
