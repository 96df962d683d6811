package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
	"spine/proxy/transport/process"
)

// How programs are laid out, separated by spaces.
const (
	// runtimeParts lie beside a runtime's bin. The rest of that folder may be the user's.
	runtimeParts     = "bin lib lib64 libexec share release pyvenv.cfg etc/gitconfig"
	versionFiles     = "~/.tool-versions ~/.config/mise/config.toml"
	scriptExtensions = ".js .mjs .cjs .ts .mts .py .rb"
	manifests        = "package.json pyproject.toml setup.py requirements.txt deno.json Gemfile"
)

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// addProgram finds the server's program, installing it if a launcher would, and grants what it runs on.
func (p *plan) addProgram(ctx context.Context) error {
	path, searchPath, err := process.Locate(process.Spec{Command: p.Server.Command, Env: p.Server.Env, Dir: p.Server.Cwd})
	if err != nil {
		return err
	}
	p.path, p.env["PATH"] = path, searchPath
	if err := p.install(ctx); err != nil {
		return err
	}
	p.addExecutable(p.path, 0)
	for _, name := range p.needs.Runs {
		p.addExecutable(p.lookPath(name), 1)
	}
	usesDir := p.dir != localfs.Real(filepath.Dir(p.Config.Path))
	if usesDir && p.runsWorkingFolder() && p.isPackage(p.dir) {
		p.addSource(p.dir)
	}
	for i, arg := range p.args {
		value := optionValue(arg)
		if i > 0 && p.args[i-1] == "-m" {
			usesDir = p.addModule(value) || usesDir
		} else if value != "" {
			usesDir = usesDir || !filepath.IsAbs(value) && exists(p.dir, value)
			p.addMentioned(value, p.dir)
		}
	}
	p.addCodeVariables()
	p.addNodePackage()
	if !usesDir && p.accessTo(p.dir) == confine.Hidden {
		p.dir = p.home()
	}
	p.trimPath()
	return nil
}

// trimPath takes out of PATH what is out of reach. Programs expect a missing program, not a forbidden one.
func (p *plan) trimPath() {
	used := map[string]bool{}
	for path := range p.access {
		used[filepath.Dir(path)] = true
	}
	for link := range p.links {
		used[filepath.Dir(link)] = true
	}
	p.env["PATH"] = strings.Join(slices.DeleteFunc(filepath.SplitList(p.env["PATH"]), func(folder string) bool {
		real, _ := p.follow(folder)
		return !filepath.IsAbs(folder) || real == "" || p.accessTo(real) == confine.Hidden && !used[real]
	}), ":")
}

// addExecutable grants a program, its installation and its interpreter. A
// server may have written that program, so only software is ever granted.
func (p *plan) addExecutable(path string, depth int) {
	const maxDepth = 4
	real, _ := p.follow(path)
	info, err := os.Stat(real)
	if err != nil || depth > maxDepth || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 || depth > 0 && (!isProgram(real) || p.protected(real, false)) {
		return
	}
	found := filepath.Join(localfs.Real(filepath.Dir(path)), filepath.Base(path))
	if p.programs[found] {
		return
	}
	p.programs[found] = true
	p.addInstallation(found, depth)
	p.addInstallation(real, depth)
	p.addSoftware(real)
	if strings.HasPrefix(filepath.Base(found), "python") && !p.inVirtualEnv && !p.downloads {
		p.addUserPackages()
	}
	interpreter := p.interpreterOf(real)
	if interpreter == "" {
		return
	}
	p.addExecutable(interpreter, depth+1)
	switch {
	case depth > 0:
	case among(scriptExtensions, filepath.Ext(real)):
		p.addScript(real)
	case among(shells, filepath.Base(interpreter)):
		p.addWrapped(real)
	}
}

// isProgram goes by content, since on some disks every file is executable.
func isProgram(file string) bool {
	start := string(readStart(file, 4))
	return strings.HasPrefix(start, "#!") || slices.Contains([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}, start)
}

func (p *plan) interpreterOf(file string) string {
	line, _, _ := strings.Cut(string(readStart(file, 256)), "\n") // as much as the kernel reads
	line, isScript := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(line) {
		if isScript && filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return p.lookPath(word)
		}
	}
	return ""
}

// lookPath finds a program as the server would, or returns "".
func (p *plan) lookPath(name string) string {
	path, _ := process.LookPath(process.Spec{Command: name, Env: map[string]string{"PATH": p.env["PATH"]}, Dir: p.dir})
	return path
}

func (p *plan) addInstallation(file string, depth int) {
	folder := filepath.Dir(file)
	prefix := filepath.Dir(folder)
	above, _, inModules := strings.Cut(file, "/node_modules/")
	switch {
	case inModules:
		p.addSoftware(above + "/node_modules")
	case localfs.Within(p.userHome, prefix) || among(prefixes, prefix):
	case filepath.Base(folder) == "shims" || filepath.Base(prefix) == ".volta": // a version manager picks among all its runtimes
		p.addSoftware(prefix)
		for name := range strings.FieldsSeq(versionFiles) {
			p.addSoftware(configs.Resolve("", name))
		}
	case filepath.Base(folder) == "bin" && exists(prefix, "lib"):
		for name := range strings.FieldsSeq(runtimeParts) {
			part := filepath.Join(prefix, name)
			if part != filepath.Join(p.userHome, ".local/share") && localfs.Within(localfs.Real(part), prefix) {
				p.addSoftware(part)
			}
		}
		for marker, part := range map[string]string{"release": "conf", "conda-meta": "ssl"} { // a JDK's and conda's; a project's would hold its keys
			if exists(prefix, marker) && localfs.Within(localfs.Real(filepath.Join(prefix, part)), prefix) {
				p.addSoftware(filepath.Join(prefix, part))
			}
		}
		if exists(prefix, "pyvenv.cfg") {
			p.inVirtualEnv = true
			p.addExecutable(filepath.Join(folder, "python"), depth+1)
			p.addVirtualEnv(prefix, depth)
		}
	}
}

func (p *plan) isPackage(folder string) bool {
	hasManifest := slices.ContainsFunc(strings.Fields(manifests), func(name string) bool { return exists(folder, name) })
	return hasManifest && !localfs.Within(p.userHome, folder)
}

// packageOf returns the nearest package around a folder, or "".
func (p *plan) packageOf(folder string) string {
	const maxDepth = 3
	for range maxDepth + 1 {
		if p.isPackage(folder) {
			return folder
		}
		folder = filepath.Dir(folder)
	}
	return ""
}

// addScript grants a script's package. One without a manifest gets only the
// modules beside it, since its folder may be any of the user's.
func (p *plan) addScript(path string) {
	script, _ := p.follow(path)
	if strings.Contains(script, "/node_modules/") {
		p.addInstallation(script, 0)
		return
	}
	folder := filepath.Dir(script)
	var modules []string
	repository := ""
	for above := folder; above != filepath.Dir(above) && filepath.Ext(script) != ".py"; above = filepath.Dir(above) {
		if found := filepath.Join(above, "node_modules"); exists(found) && filepath.Base(localfs.Real(found)) == "node_modules" {
			modules = append(modules, found)
		}
		if exists(above, "pnpm-workspace.yaml") || manifestOf(above).Get("workspaces").Exists() {
			repository = above
		}
	}
	for _, found := range modules {
		p.addSoftware(found)
		if repository != "" {
			p.addWorkspaces(found, repository)
		}
	}
	if root := p.packageOf(folder); root != "" {
		p.addSource(root)
		return
	}
	p.addListing(folder)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		isModule := entry.Type().IsRegular() && filepath.Ext(entry.Name()) == filepath.Ext(script)
		if isModule || entry.IsDir() && exists(folder, entry.Name(), "__init__.py") {
			p.addSource(filepath.Join(folder, entry.Name()))
		}
	}
}

// addSource lets the user's own code be read, but for the protected files among it.
func (p *plan) addSource(path string) {
	if p.accessTo(path) == confine.Hidden && !p.protected(path, false) {
		p.addUserPath(path, confine.Read)
	}
}

// addListing lets the names in a folder be read, which is how Python finds a module.
func (p *plan) addListing(folder string) {
	if p.accessTo(folder) == confine.Hidden && !localfs.Within(p.userHome, folder) {
		p.listed = append(p.listed, folder)
	}
}
