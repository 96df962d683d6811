package configs

import (
	"os"
	"slices"
	"syscall"
)

// beingWritten reports whether any process has path open for writing, which is
// when the kernel refuses a read lease. Closing the file ends the lease.
func beingWritten(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const nfs, cifs, smb2 = 0x6969, 0xFF534D42, 0xFE534D42 // these refuse leases for other reasons too
	var system syscall.Statfs_t
	if syscall.Fstatfs(int(file.Fd()), &system) != nil || slices.Contains([]uint32{nfs, cifs, smb2}, uint32(system.Type)) {
		return false
	}
	_, _, errno := syscall.Syscall(syscall.SYS_FCNTL, file.Fd(), syscall.F_SETLEASE, syscall.F_RDLCK)
	return errno == syscall.EAGAIN
}
