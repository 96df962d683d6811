package process

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// family returns a process and its descendants.
func family(pid int) []int {
	children := map[int][]int{}
	for p := range processes {
		children[int(p.ParentProcessID)] = append(children[int(p.ParentProcessID)], int(p.ProcessID))
	}
	members := []int{pid}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
		delete(children, members[i]) // ids are used again, so parents can form a ring
	}
	return members
}

// memoryCounters is PROCESS_MEMORY_COUNTERS.
type memoryCounters struct {
	size, pageFaults uint32
	peak, workingSet uintptr
	_                [6]uintptr
}

// memoryOf adds up the working sets.
func memoryOf(pids []int) (total int64) {
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")
	for _, pid := range pids {
		process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
		if err != nil {
			continue
		}
		var counters memoryCounters
		_, _, _ = query.Call(uintptr(process), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters)) // a failure leaves zeros
		total += int64(counters.workingSet)
		_ = windows.CloseHandle(process)
	}
	return total
}

// anyListens knows a listener by its lack of a peer, since netstat translates the word for it.
func anyListens(pids []int) bool {
	command := exec.Command("netstat", "-ano")
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	rows, _ := command.Output()
	for row := range strings.Lines(string(rows)) {
		fields := strings.Fields(row)
		if len(fields) < 5 || fields[0] != "TCP" || !strings.HasSuffix(fields[2], ":0") {
			continue
		}
		if owner, _ := strconv.Atoi(fields[len(fields)-1]); slices.Contains(pids, owner) {
			return true
		}
	}
	return false
}
