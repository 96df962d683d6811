package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

// How runtimes find a server's code, separated by spaces.
const (
	runtimes = "node python python3 deno bun ruby java"
	shells   = "sh bash dash zsh"
	// runners run the package in the working folder, unless they are given one of elsewhere.
	runners   = "npm pnpm yarn bun deno uv poetry pdm pipenv bundle"
	elsewhere = "dlx x tool --directory --project --prefix --dir --cwd -C"
	// codeVariables list folders of code.
	codeVariables = "PYTHONPATH NODE_PATH RUBYLIB GEM_HOME GEM_PATH CLASSPATH LD_LIBRARY_PATH"
	userPackages  = "~/.local/lib/python*/site-packages ~/Library/Python/*/lib/python/site-packages"
)

func among(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

// isUsers reports whether a file is neither the server's to write nor its
// download. Only such a file may say where more of its code is.
func (p *plan) isUsers(file string) bool {
	return !p.downloads && p.accessTo(file) != confine.Write && !localfs.Within(file, p.private)
}

// runsWorkingFolder reports whether that folder is the server's code. For any
// other server it is only where its client was started: the user's project.
func (p *plan) runsWorkingFolder() bool {
	leadsElsewhere := func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return among(elsewhere, name)
	}
	return among(runners, filepath.Base(p.Server.Command)) && !slices.ContainsFunc(p.Server.Args, leadsElsewhere)
}

// addCodeVariables grants the folders of code that the server's own env names.
func (p *plan) addCodeVariables() {
	for name := range strings.FieldsSeq(codeVariables) {
		for _, folder := range filepath.SplitList(p.Server.Env[name]) {
			if real := p.followUsers(configs.Resolve(p.dir, strings.TrimSuffix(folder, "*"))); real != "" && folder != "" {
				p.addSource(real)
			}
		}
	}
}

// followUsers returns where a path leads, or "" if a link on the way may be the
// server's, or it leads to all of the home folder.
func (p *plan) followUsers(path string) string {
	real, links := p.follow(path)
	if slices.ContainsFunc(links, func(link string) bool { return !p.isUsers(link) }) || localfs.Within(p.userHome, real) {
		return ""
	}
	return real
}

// addMentioned grants what a word names, if that is a script, a runtime or a virtual environment.
func (p *plan) addMentioned(word, folder string) {
	path := configs.Resolve(folder, word)
	switch name := filepath.Base(path); {
	case among(runtimes, word):
		p.addExecutable(p.lookPath(word), 1)
	case !exists(path):
	case name == "activate":
		p.addExecutable(filepath.Join(filepath.Dir(path), "python"), 1)
	case among(scriptExtensions, filepath.Ext(localfs.Real(path))):
		p.addScript(path)
	case filepath.Ext(path) == ".sh":
		p.addSource(localfs.Real(path))
		p.addWrapped(localfs.Real(path))
	default:
		p.addExecutable(path, 1)
	}
}

// addModule grants what python -m finds in the working folder, and reports whether that is anything.
func (p *plan) addModule(name string) bool {
	top, _, _ := strings.Cut(name, ".")
	path := filepath.Join(p.dir, top)
	switch {
	case exists(path + ".py"):
		p.addScript(path + ".py")
	case exists(path, "__init__.py") || exists(path, "__main__.py"):
		p.addListing(p.dir)
		p.addSource(path)
	default:
		return false
	}
	return true
}

// addWrapped grants what a shell script starts. It takes any variable at the
// start of a path, but for $HOME, to be the script's folder.
func (p *plan) addWrapped(script string) {
	const maxSize = 16 << 10
	if !p.isUsers(script) || slices.Contains(p.wrappers, script) {
		return
	}
	p.wrappers = append(p.wrappers, script)
	text := regexp.MustCompile(`(?m)^\s*#.*`).ReplaceAllString(string(readStart(script, maxSize)), "")
	text = regexp.MustCompile(`\$\{?HOME\}?"?/`).ReplaceAllString(text, "~/")
	text = regexp.MustCompile(`(\$\w+|\$\{.*?\}|\$\(.*?\))"?/`).ReplaceAllString(text, "./")
	folder := filepath.Dir(script)
	words := regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'|[^\s"';&|=()]+`).FindAllString(text, -1)
	for i, word := range words {
		word = strings.Trim(word, `"'`)
		if target := configs.Resolve(folder, word); i > 0 && words[i-1] == "cd" && exists(target) {
			folder = target
		} else if p.followUsers(target) != "" || among(runtimes, word) {
			p.addMentioned(word, folder)
		}
	}
}

// addVirtualEnv grants the Python behind a virtual environment, and the packages that are installed there as editable.
func (p *plan) addVirtualEnv(prefix string, depth int) {
	for line := range strings.Lines(string(readStart(filepath.Join(prefix, "pyvenv.cfg"), 4096))) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" { // its own may be a copy
			p.addExecutable(filepath.Join(strings.TrimSpace(value), "python3"), depth+1)
		}
	}
	p.addEditable(filepath.Join(prefix, "lib/python*/site-packages"))
}

// addUserPackages grants what pip has installed for the user.
func (p *plan) addUserPackages() {
	for pattern := range strings.FieldsSeq(userPackages) {
		folders, _ := filepath.Glob(configs.Resolve("", pattern))
		for _, folder := range folders {
			p.addSoftware(folder)
			p.addEditable(folder)
		}
	}
}

// addEditable follows .pth files, and setuptools' finders, as far as they lead into a package.
func (p *plan) addEditable(sitePackages string) {
	lists, _ := filepath.Glob(sitePackages + "/*.pth")
	finders, _ := filepath.Glob(sitePackages + "/__editable__*.py")
	for _, file := range append(lists, finders...) {
		if !p.isUsers(localfs.Real(file)) {
			continue
		}
		for _, match := range regexp.MustCompile(`(?m)(?:^|')(/[^'\r\n]+)`).FindAllSubmatch(readStart(file, 64<<10), -1) {
			if folder := p.followUsers(string(match[1])); folder != "" && p.packageOf(folder) != "" {
				p.addSource(folder)
			}
		}
	}
}

// addWorkspaces grants the packages of the same repository that a node_modules folder links to.
func (p *plan) addWorkspaces(modules, repository string) {
	entries, _ := os.ReadDir(modules) // most folders have none
	for _, entry := range entries {
		path := filepath.Join(modules, entry.Name())
		if entry.IsDir() && strings.HasPrefix(entry.Name(), "@") {
			p.addWorkspaces(path, repository)
		}
		if entry.Type() != os.ModeSymlink {
			continue
		}
		if target := p.followUsers(path); localfs.Within(target, repository) && p.isPackage(target) {
			p.addSource(target)
		}
	}
}
