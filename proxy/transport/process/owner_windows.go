package process

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// describe returns the name and the parent of a process, or nothing.
func describe(pid int) (name string, parent int) {
	for entry := range processes {
		if int(entry.ProcessID) == pid {
			return windows.UTF16ToString(entry.ExeFile[:]), int(entry.ParentProcessID)
		}
	}
	return "", 0
}

// processes yields every process of the machine.
func processes(yield func(*windows.ProcessEntry32) bool) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return
	}
	defer windows.Close(snapshot)
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	err = windows.Process32First(snapshot, &entry)
	for err == nil && yield(&entry) {
		err = windows.Process32Next(snapshot, &entry)
	}
}
