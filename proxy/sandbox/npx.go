package sandbox

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/transport/process"
)

const (
	npxValueOptions = "-p --package -c --call --registry --cache --userconfig --prefix --loglevel --tag --before --node-options -w --workspace"
	// npxOwnOptions mean nothing to npm install, or name a place outside the sandbox.
	npxOwnOptions = "-y --yes -q --quiet -s --silent --no --no-install --cache"
)

// npx is a parsed command line of npx.
type npx struct {
	options  []string
	packages []string
	command  string // "" for the first package's own
	prefix   string
}

func parseNPX(args []string) (launcher, []string) {
	options, rest := splitOptions(args, npxValueOptions)
	if len(rest) == 0 {
		return nil, args
	}
	var n npx
	for _, o := range options {
		switch {
		case o.name == "-p" || o.name == "--package":
			n.packages = append(n.packages, o.value)
		case o.name == "--prefix":
			n.prefix = o.value
		case !among(npxOwnOptions, o.name):
			n.options = append(n.options, o.String())
		}
	}
	if n.packages == nil {
		n.packages = rest[:1]
	} else {
		n.command = rest[0]
	}
	return n, rest[1:]
}

func (n npx) words() []string { return slices.Concat(n.options, n.packages) }

// isBareName reports whether a package is named with no version, and is no path or URL.
func isBareName(spec string) bool {
	return regexp.MustCompile(`^(@[\w.-]+/)?\w[\w.-]*$`).MatchString(spec) && !strings.HasSuffix(spec, ".tgz")
}

// installed looks where npx does: in the working folder's project, and among the global programs.
func (n npx) installed(p *plan) string {
	name := n.packages[0]
	if n.command != "" || !isBareName(name) {
		return ""
	}
	for folder := configs.Resolve(p.dir, n.prefix); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		modules := filepath.Join(folder, "node_modules")
		if program := filepath.Join(modules, ".bin", name); exists(program) {
			return program
		}
		if command, err := commandOf(modules, name); err == nil {
			return filepath.Join(modules, ".bin", command)
		}
	}
	if global := filepath.Join(filepath.Dir(p.path), name); strings.Contains(localfs.Real(global), "/node_modules/") {
		return global
	}
	return ""
}

// adoptNPM gives the download the user's npm settings, and returns them as JSON.
func (in *installer) adoptNPM(ctx context.Context, npm string, options ...string) (settings string, err error) {
	settings, err = in.ask(ctx, npm, append([]string{"config", "list", "--json"}, options...)...)
	if err != nil {
		return "", err
	}
	in.inherit("NPM_CONFIG_")
	maps.DeleteFunc(in.env, func(name, _ string) bool { return strings.EqualFold(name, "npm_config_cache") })
	for key, value := range gjson.Parse(settings).Map() {
		switch {
		case key == "registry" || strings.HasSuffix(key, ":registry") || key == "proxy" || key == "https-proxy":
			in.allowRegistry(value.String())
		case value.String() != "" && (key == "userconfig" || key == "globalconfig" || key == "cafile"):
			in.env["npm_config_"+key] = value.String()
			in.files = append(in.files, value.String())
			for _, variable := range regexp.MustCompile(`\$\{(\w+)`).FindAllSubmatch(readStart(value.String(), 1<<20), -1) {
				in.inherit(strings.ToUpper(string(variable[1]))) // a token, as a rule
			}
		}
	}
	return settings, nil
}

func quietlyIn(folder string) []string {
	return []string{"--prefix", folder, "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"}
}

func (n npx) install(ctx context.Context, in *installer) error {
	npm, quiet := in.tool("npm"), quietlyIn(in.folder)
	settings, err := in.adoptNPM(ctx, npm, n.options...)
	if err != nil {
		return err
	}
	download := slices.Concat([]string{"install", "--ignore-scripts", "--save", "--package-lock", "--cache", filepath.Join(in.folder, "cache")}, quiet, n.options)
	for _, spec := range n.packages {
		if isBareName(spec) {
			spec += "@latest" // or npm would keep the version that it has
		}
		download = append(download, spec)
	}
	if err := in.run(ctx, step{tool: npm, args: download, writable: in.folder, trusted: true}); err != nil {
		return err
	}
	// Install scripts run apart, so that they never see a registry's token.
	hasScripts := strings.Contains(string(readStart(filepath.Join(in.folder, "package-lock.json"), 64<<20)), `"hasInstallScript"`)
	if !hasScripts || gjson.Get(settings, "ignore-scripts").Bool() {
		return nil
	}
	return in.run(ctx, step{tool: npm, args: append([]string{"rebuild"}, quiet...), writable: filepath.Join(in.folder, "node_modules")})
}

func (n npx) program(p *plan, folder string) (string, error) {
	modules := filepath.Join(folder, "node_modules")
	p.env["PATH"] = filepath.Join(modules, ".bin") + ":" + p.env["PATH"]
	if n.command != "" {
		return process.LookPath(process.Spec{Command: n.command, Env: p.env, Dir: p.dir})
	}
	for name := range manifestOf(folder).Get("dependencies").Map() { // the only one
		command, err := commandOf(modules, name)
		return filepath.Join(modules, ".bin", command), err
	}
	return "", fmt.Errorf("npm did not install %s", n.packages[0])
}

func manifestOf(folder string) gjson.Result {
	return gjson.ParseBytes(readStart(filepath.Join(folder, "package.json"), 1<<20))
}

// commandOf picks as npx does: a package's only program, or the one of its own name.
func commandOf(modules, name string) (string, error) {
	manifest := manifestOf(filepath.Join(modules, name))
	own, bin := path.Base(manifest.Get("name").String()), manifest.Get("bin")
	programs := bin.Map()
	if bin.Type == gjson.String || programs[own].Exists() {
		return own, nil
	}
	names := slices.Sorted(maps.Keys(programs))
	differs := func(name string) bool { return programs[name].String() != programs[names[0]].String() }
	if len(names) == 0 || slices.ContainsFunc(names, differs) {
		return "", fmt.Errorf("the package %s has no one program to run: name it after --package", name)
	}
	return path.Base(names[0]), nil
}
