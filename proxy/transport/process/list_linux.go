package process

import (
	"os"
	"strconv"
	"strings"
)

func listProcesses() (entries []entry) {
	dirs, _ := os.ReadDir("/proc")
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		if e := inspect(pid); e.group != 0 {
			entries = append(entries, e)
		}
	}
	return entries
}

// inspect returns the zero entry for a process that has ended.
func inspect(pid int) entry {
	const state, parent, group, began = 0, 1, 2, 19 // the fields after the name, which may hold anything
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[end+1:])
	if len(fields) <= began || fields[state] == "Z" {
		return entry{}
	}
	e := entry{pid: pid, name: rest[:end]}
	e.parent, _ = strconv.Atoi(fields[parent])
	e.group, _ = strconv.Atoi(fields[group])
	e.began, _ = strconv.ParseInt(fields[began], 10, 64)
	return e
}

func environOf(pid int) []byte {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return environ
}
