package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// LookPath finds a program as Start does: on the PATH that it would get, then
// where installers and version managers put programs, which the PATH of a
// desktop app leaves out. The error says where it looked.
func LookPath(spec Spec) (string, error) {
	path, _, err := Locate(spec)
	return path, err
}

// Locate also returns the PATH for the child, widened so that a launcher such
// as npx finds its interpreter.
func Locate(spec Spec) (path, searchPath string, err error) {
	searchPath = os.Getenv("PATH")
	for name, value := range spec.Env {
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			searchPath = value
		}
	}
	onPath := filepath.SplitList(searchPath)
	elsewhere := slices.DeleteFunc(installFolders(), func(dir string) bool { return slices.Contains(onPath, dir) })
	widened := func(first ...string) string {
		return strings.Join(slices.Concat(first, onPath, elsewhere), string(filepath.ListSeparator))
	}

	path = spec.Command
	if filepath.Base(path) != path {
		if !filepath.IsAbs(path) {
			path = filepath.Join(spec.Dir, path)
		}
		if dir := filepath.Dir(path); !slices.Contains(onPath, dir) {
			elsewhere = slices.Insert(elsewhere, 0, dir)
		}
		path, err = exec.LookPath(path)
		return path, widened(), err
	}
	path = findIn(onPath, spec.Command)
	if path != "" {
		return path, widened(), nil
	}
	path = findIn(elsewhere, spec.Command)
	if path != "" {
		return path, widened(filepath.Dir(path)), nil
	}
	advice := "install it, or give its full path as the command"
	if strings.Contains(spec.Command, " ") {
		advice = "the command is one program; its arguments go in args"
	}
	return "", "", fmt.Errorf("%q was not found in %s: %s", spec.Command, strings.Join(slices.Concat(onPath, elsewhere), ", "), advice)
}

func findIn(dirs []string, name string) string {
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

// installFolders lists the usual homes of npx, uvx and their kind that exist.
func installFolders() []string {
	home, _ := os.UserHomeDir()
	patterns := []string{
		"~/.local/bin", "~/.cargo/bin", "~/.volta/bin", "~/.bun/bin", "~/.deno/bin", "~/go/bin",
		"~/.asdf/shims", "~/.local/share/mise/shims", "~/.pyenv/shims", "~/.nodenv/shims", "~/.nix-profile/bin",
		"~/.nvm/versions/node/*/bin", "~/.local/share/fnm/aliases/default/bin",
		"~/Library/Application Support/fnm/aliases/default/bin", "~/Library/pnpm", "~/.local/share/pnpm", "~/.docker/bin",
		"/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/home/linuxbrew/.linuxbrew/bin", "/snap/bin",
	}
	if runtime.GOOS == "windows" {
		patterns = []string{
			"~/.local/bin", "~/.cargo/bin", "~/.bun/bin", "~/.deno/bin", "~/scoop/shims", "~/AppData/Local/Volta/bin",
			"~/AppData/Roaming/npm", "~/AppData/Roaming/fnm/aliases/default", "~/AppData/Local/Microsoft/WinGet/Links",
			os.Getenv("ProgramFiles") + "/nodejs",
		}
	}
	var folders []string
	for _, pattern := range patterns {
		if rest, ok := strings.CutPrefix(pattern, "~"); ok {
			pattern = home + rest
		}
		matches, _ := filepath.Glob(filepath.FromSlash(pattern))
		if len(matches) > 0 { // of several versions, the one installed last
			folders = append(folders, slices.MaxFunc(matches, func(a, b string) int { return modified(a).Compare(modified(b)) }))
		}
	}
	return folders
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
