package process

import (
	"fmt"
	"slices"
	"strings"
)

var shells = []string{
	"sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "csh", "tcsh", "fish", "nu", "busybox",
	"cmd", "powershell", "pwsh",
}

// CheckCommand applies the command guard. With allowed set, the command's base
// name must be in it; otherwise it may be anything but a shell.
func CheckCommand(command string, allowed []string) error {
	if at := strings.IndexAny(command, ";|&$`<>\"\n\r\x00"); at >= 0 {
		return fmt.Errorf("the command %q holds the shell character %q, and spine runs no shell: name one program, and put the rest in args",
			command, command[at])
	}
	name := baseName(command)
	switch {
	case slices.ContainsFunc(allowed, func(entry string) bool { return baseName(entry) == name }):
		return nil
	case allowed != nil:
		return fmt.Errorf("the command %q is not in security.allowed_commands", name)
	case slices.Contains(shells, name):
		return fmt.Errorf("the command %q is a shell: name the server's own program, or list %q in security.allowed_commands", command, name)
	}
	return nil
}

// baseName gives the same name for /usr/bin/npx and C:\nodejs\NPX.CMD.
func baseName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat", ".com"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}
