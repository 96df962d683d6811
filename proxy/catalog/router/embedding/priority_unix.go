//go:build unix

package embedding

import (
	"os"
	"syscall"
)

// lowerPriority names the process group, because on Linux a process id would
// reach only one thread.
func lowerPriority() { _ = syscall.Setpriority(syscall.PRIO_PGRP, os.Getpid(), 10) }
