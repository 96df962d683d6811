package store

import (
	"fmt"
	"os"
	"strings"
)

// processState gives no name for a process that is gone.
func processState(pid int) (name string, stopped bool) {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, stat, _ := strings.Cut(string(data), "(")
	end := max(strings.LastIndexByte(stat, ')'), 0)
	return stat[:end], strings.HasPrefix(stat[end:], ") T")
}
