package proxy

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// shedCode unmaps the pages of the program's own file. The initialisers of the
// cockpit's and the model's libraries have touched many that a proxy never uses
// again, and Linux charges them to it. Those that it does use come back from the
// page cache.
func shedCode() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range unchangedMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// unchangedMappings finds the read-only mappings of a file that no loader or
// debugger has written to.
func unchangedMappings(smaps, path string) (found []mapping) {
	var m mapping
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case strings.HasSuffix(line, " "+path+"\n") && !strings.Contains(fields[1], "w"):
			_, _ = fmt.Sscanf(fields[0], "%x-%x", &m.start, &m.end)
		case fields[0] == "Anonymous:":
			if m.start < m.end && fields[1] == "0" {
				found = append(found, m)
			}
			m = mapping{}
		}
	}
	return found
}
