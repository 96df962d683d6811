//go:build !linux && !darwin

package confine

import (
	"errors"
	"io/fs"
	"os/exec"
)

// Levels lists the levels of this system, best first.
func Levels() []Level { return nil }

// Box is a running sandbox.
type Box struct{}

// Start is for a system with sandboxes.
func Start(*exec.Cmd, Policy, Outside) (*Box, error) { return nil, errors.ErrUnsupported }

// Restrict is for a system with sandboxes.
func (*Box) Restrict(Rule) {}

// Reveal is for a system with sandboxes.
func (*Box) Reveal(fs.FileInfo) {}

// Close is for a system with sandboxes.
func (*Box) Close() {}

// RunHelper is for Linux.
func RunHelper() {}
