package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

func listProcesses() []entry {
	var entries []entry
	dirs, _ := os.ReadDir("/proc")
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + dir.Name() + "/stat")
		e, state := entry{pid: pid}, ""
		// The fields follow the program's name, which may hold anything.
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &e.parent, &e.group)
		if err != nil || state == "Z" || e.group == 0 {
			continue
		}
		environ, _ := os.ReadFile("/proc/" + dir.Name() + "/environ")
		e.mark = markIn(environ)
		entries = append(entries, e)
	}
	return entries
}
