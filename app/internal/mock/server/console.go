package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
)

// runOnConsole runs a command with this process's Windows console as its streams.
func runOnConsole(program string, args ...string) {
	in, inErr := os.OpenFile("CONIN$", os.O_RDWR, 0)
	out, outErr := os.OpenFile("CONOUT$", os.O_RDWR, 0)
	command := exec.Command(program, args...)
	command.Stdin, command.Stdout, command.Stderr = in, out, out
	if err := errors.Join(inErr, outErr, command.Run()); err != nil {
		log.Fatal(err)
	}
}
