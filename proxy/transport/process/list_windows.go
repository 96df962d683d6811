package process

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// inspect returns the zero entry for a process that has ended.
func inspect(pid int) entry {
	for p := range processes {
		if int(p.ProcessID) == pid {
			return entry{pid: pid, parent: int(p.ParentProcessID), name: windows.UTF16ToString(p.ExeFile[:])}
		}
	}
	return entry{}
}

// processes yields every process of the machine.
func processes(yield func(*windows.ProcessEntry32) bool) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return
	}
	defer windows.Close(snapshot)
	p := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	err = windows.Process32First(snapshot, &p)
	for err == nil && yield(&p) {
		err = windows.Process32Next(snapshot, &p)
	}
}

// entry is one living process.
type entry struct {
	pid, parent int
	name        string
}
