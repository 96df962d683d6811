package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func program(name, path string, args ...string) subject {
	return subject{name: name, command: func() *exec.Cmd { return exec.Command(path, args...) }}
}

// installed returns the path of another proxy, or "".
func installed(path string) string {
	path = filepath.Join(os.Getenv("TEST_PEERS"), path)
	if _, err := os.Stat(path); err != nil {
		fmt.Printf("\n%s is not installed; see .ci/install.\n", filepath.Base(path))
		return ""
	}
	return path
}

func (b *bench) server(name, folder string) string {
	return fmt.Sprintf("[[servers]]\nname = %q\ncommand = %q\nargs = [%q]\n", name, b.path("upstream"), folder)
}

// asSetUp returns the config that setup writes for a server that it can sandbox.
func (b *bench) asSetUp(folder string) string {
	return b.server("bench", folder) + "sandbox = {}\n[approvals]\nconfirm_destructive = true\n"
}

// home writes a config into a new folder, and returns its path.
func (b *bench) home(config string) string {
	b.homes++
	home := b.path(fmt.Sprint("home", b.homes))
	check(os.MkdirAll(home, 0o700))
	config += "\n[security]\nglobal_rate_limit = 100000000\nper_tool_rate_limit = 100000000\n"
	check(os.WriteFile(filepath.Join(home, "spine.toml"), []byte(config), 0o600))
	return home
}

func (b *bench) spine(name, config string, args ...string) subject {
	return b.serving(*spineBinary, name, config, args...)
}

func (b *bench) serving(binary, name, config string, args ...string) subject {
	home := b.home(config)
	return subject{name: name, command: func() *exec.Cmd {
		command := exec.Command(binary, append([]string{"serve"}, args...)...)
		command.Env = append(os.Environ(), "SPINE_HOME="+home)
		return command
	}}
}

func (b *bench) onStdio(folder string) []subject {
	subjects := []subject{
		program("Direct", b.path("upstream"), folder),
		program("Byte relay", b.path("relay"), b.path("upstream"), folder),
		b.spine("spine", b.asSetUp(folder)),
	}
	for _, binary := range strings.FieldsFunc(*otherBuilds, func(char rune) bool { return char == ',' }) {
		subjects = append(subjects, b.serving(binary, filepath.Base(binary), b.server("bench", folder)))
	}
	return subjects
}
