package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"
)

// memoryOf sums the named fields of a process's memory, in MiB. Only Linux has them.
func memoryOf(pid int, fields ...string) (mib float64) {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if err != nil {
		return math.NaN()
	}
	for _, field := range fields {
		var kib float64
		_, rest, _ := strings.Cut(string(rollup), "\n"+field+":")
		must(fmt.Sscan(rest, &kib))
		mib += kib / 1024
	}
	return mib
}

// idleMemory measures each subject a second after a few calls: what it has
// written, which no other process can share, and its proportional set size.
func idleMemory(subjects []subject, w workload) (private, pss []float64) {
	for _, s := range subjects {
		c := must(s.connect())
		for range 20 {
			must(c.roundTrip(requestOf(w)()))
		}
		time.Sleep(time.Second)
		pid := c.(*pipeClient).process.Process.Pid
		private = append(private, memoryOf(pid, "Anonymous"))
		pss = append(pss, memoryOf(pid, "Pss"))
		c.close()
	}
	return private, pss
}
