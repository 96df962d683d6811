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
	runtimeParts     = "bin lib lib64 libexec share ssl conf release pyvenv.cfg"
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
	usesDir := p.dir != localfs.Real(filepath.Dir(p.Config.Path))
	if usesDir && p.isPackage(p.dir) {
		p.addSource(p.dir)
	}
	for _, arg := range p.args {
		value := optionValue(arg)
		path := configs.Resolve(p.dir, value)
		if value == "" || !exists(path) {
			continue
		}
		usesDir = usesDir || !filepath.IsAbs(value)
		if slices.Contains(strings.Fields(scriptExtensions), filepath.Ext(localfs.Real(path))) {
			p.addScript(path)
		}
	}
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
	if err != nil || depth > maxDepth || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 || depth > 0 && p.protected(real, false) {
		return
	}
	for _, file := range []string{filepath.Join(localfs.Real(filepath.Dir(path)), filepath.Base(path)), real} {
		p.addInstallation(file, depth)
	}
	p.addSoftware(real)
	if interpreter := p.interpreterOf(real); interpreter != "" {
		p.addExecutable(interpreter, depth+1)
		if depth == 0 && slices.Contains(strings.Fields(scriptExtensions), filepath.Ext(real)) {
			p.addScript(real)
		}
	}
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
	case localfs.Within(p.userHome, prefix) || slices.Contains(strings.Fields(prefixes), prefix):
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
		if exists(prefix, "pyvenv.cfg") && filepath.Base(file) != "python" {
			p.addExecutable(filepath.Join(folder, "python"), depth+1)
		}
	}
}

func (p *plan) isPackage(folder string) bool {
	hasManifest := slices.ContainsFunc(strings.Fields(manifests), func(name string) bool { return exists(folder, name) })
	return hasManifest && !localfs.Within(p.userHome, folder)
}

// addScript grants a script's package. One without a manifest gets only the
// modules beside it, since its folder may be any of the user's.
func (p *plan) addScript(path string) {
	const maxDepth = 3
	script, _ := p.follow(path)
	if strings.Contains(script, "/node_modules/") {
		p.addInstallation(script, 0)
		return
	}
	folder := filepath.Dir(script)
	root := ""
	for above, depth := folder, 0; above != filepath.Dir(above); above, depth = filepath.Dir(above), depth+1 {
		if modules := filepath.Join(above, "node_modules"); filepath.Ext(script) != ".py" && filepath.Base(localfs.Real(modules)) == "node_modules" {
			p.addSoftware(modules)
		}
		if root == "" && depth <= maxDepth && p.isPackage(above) {
			root = above
		}
	}
	if root != "" {
		p.addSource(root)
		return
	}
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
