package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// memoryOf adds up the proportional set sizes, so that shared pages count once.
func memoryOf(pids []int) (total int64) {
	for _, pid := range pids {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, field, _ := strings.Cut(string(rollup), "\nPss:")
		var kibibytes int64
		_, _ = fmt.Sscan(field, &kibibytes) // a process that has gone takes nothing
		total += kibibytes << 10
	}
	return total
}

// anyListens looks in spine's own network, since nobody can reach a port inside a sandbox's.
func anyListens(pids []int) bool {
	const stateField, inodeField, listen = 3, 9, "0A"
	listening := map[string]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		rows, _ := os.ReadFile(table)
		for row := range strings.Lines(string(rows)) {
			if fields := strings.Fields(row); len(fields) > inodeField && fields[stateField] == listen {
				listening["socket:["+fields[inodeField]+"]"] = true
			}
		}
	}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); listening[target] {
				return true
			}
		}
	}
	return false
}
