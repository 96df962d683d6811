package changes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
)

// The most that is kept on a guess.
const (
	maxGuessedFiles = 2000
	maxGuessedBytes = 8 << 20 // of each
	gitTimeout      = 5 * time.Second
)

// guessedPaths returns the files that a command may change besides its operands: those
// of the project that it mentions, and the uncommitted work that it may discard.
func guessedPaths(ctx context.Context, c *call.Call, config *configs.Config) (paths []string) {
	add := func(file string) {
		file = filepath.Join(localfs.Real(filepath.Dir(file)), filepath.Base(file))
		info, err := os.Lstat(file)
		small := errors.Is(err, fs.ErrNotExist) ||
			err == nil && (info.Mode().IsRegular() && info.Size() <= maxGuessedBytes || info.Mode().Type() == fs.ModeSymlink)
		if small && len(paths) < maxGuessedFiles {
			paths = append(paths, file)
		}
	}
	project := localfs.Real(c.Session.Project)
	for _, guess := range c.Access.SideEffects.Guesses {
		if c.Session.Project == "" || !localfs.Within(localfs.Real(path.Dir(guess.Pattern)), project) {
			continue
		}
		matches, _ := filepath.Glob(guess.Pattern)                                                     // a bad pattern matches nothing
		if _, err := os.Lstat(guess.Pattern); err == nil && !slices.Contains(matches, guess.Pattern) { // app/[id]/page.tsx
			matches = append(matches, guess.Pattern)
		}
		for _, file := range matches {
			if guess.Into != "" {
				file = filepath.Join(guess.Into, filepath.Base(file))
			}
			add(file)
		}
	}
	// git would run outside the sandbox, on a config that the server can change between two readings.
	if config.Server(c.Tool.Server).Sandboxed() {
		return paths
	}
	for _, folder := range slices.Compact(slices.Clone(c.Access.SideEffects.Discards)) {
		for _, file := range uncommitted(ctx, folder) {
			add(file)
		}
	}
	return paths
}

// uncommitted returns the files of a folder's repository that differ from the last commit, and are not ignored.
func uncommitted(ctx context.Context, folder string) (files []string) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	// A repository's config may name programs: an fsmonitor, filters, and transports for what it lacks.
	options := []string{"--no-optional-locks", "-C", folder, "-c", "core.fsmonitor="}
	git := func(args ...string) []string {
		command := exec.CommandContext(ctx, "git", slices.Concat(options, args)...)
		command.Env = append(os.Environ(), "GIT_ALLOW_PROTOCOL=")
		output, _ := command.Output() // then nothing is known
		return strings.FieldsFunc(string(output), func(char rune) bool { return char == 0 })
	}
	top := git("rev-parse", "--show-toplevel")
	if folder == "" || len(top) == 0 {
		return nil
	}
	for _, key := range git("config", "-z", "--name-only", "--get-regexp", `^filter\.`) {
		if strings.Contains(key, "=") { // -c cannot name it
			return nil
		}
		options = append(options, "-c", key+"=")
	}
	for _, line := range git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all") {
		files = append(files, filepath.Join(strings.TrimSuffix(top[0], "\n"), line[len("XY "):]))
	}
	return files
}
