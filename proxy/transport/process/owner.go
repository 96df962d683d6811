package process

import (
	"os"
	"slices"
)

// Owner returns the id of the program that started this one, through whichever shells.
func Owner() int {
	const maxShells = 4
	pid := os.Getppid()
	for range maxShells {
		p := inspect(pid)
		if name := baseName(p.name); p.parent <= 1 || name != "env" && !slices.Contains(shells, name) {
			break
		}
		pid = p.parent
	}
	return pid
}
