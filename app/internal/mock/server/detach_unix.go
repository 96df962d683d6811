//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

func detach(child *exec.Cmd) { child.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
