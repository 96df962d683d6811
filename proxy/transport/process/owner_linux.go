package process

import (
	"fmt"
	"os"
	"strings"
)

// describe returns the name and the parent of a process, or nothing.
func describe(pid int) (name string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndexByte(rest, ')')
	var state string
	if _, err := fmt.Sscan(rest[end+1:], &state, &parent); err != nil {
		return "", 0
	}
	return rest[:end], parent
}
