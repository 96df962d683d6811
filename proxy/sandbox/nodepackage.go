package sandbox

import (
	"context"
	"path/filepath"
	"strings"

	"spine/proxy/localfs"
)

// A Python server may run npm install in its own folder at its first call, which is read-only here.

// nodePackage returns the profile's folder in a Python environment, which may be a pattern, or "".
func (p *plan) nodePackage(environment string) string {
	folders, _ := filepath.Glob(filepath.Join(environment, p.needs.NodePackage))
	if p.needs.NodePackage == "" || len(folders) == 0 {
		return ""
	}
	return folders[0]
}

// installNodePackage does what the server would at its first call, when its own folder is read-only.
func (in *installer) installNodePackage(ctx context.Context) error {
	folder, npm := in.server.nodePackage(filepath.Join(in.folder, "tools/*")), in.tool("npm")
	if folder == "" || npm == "" || exists(folder, "node_modules") {
		return nil
	}
	if _, err := in.adoptNPM(ctx, npm); err != nil {
		return err
	}
	return in.run(ctx, step{tool: npm, args: append([]string{"install", "--ignore-scripts"}, quietlyIn(folder)...), writable: in.folder, trusted: true})
}

// environment returns the folder above the program's bin. Its python is a link out of there, and a script may be a link into it.
func (p *plan) environment() string {
	program := p.path
	if !strings.HasPrefix(filepath.Base(program), "python") {
		program = localfs.Real(program)
	}
	return filepath.Dir(filepath.Dir(program))
}

// addNodePackage gives the server Node, if its package is installed. If not, Node is made
// to fail, so that the server does without and does not try to install it.
func (p *plan) addNodePackage() {
	switch folder := p.nodePackage(p.environment()); {
	case p.needs.NodePackage == "":
	case folder != "" && exists(folder, "node_modules"):
		p.addExecutable(p.lookPath("node"), 1)
	default:
		p.env["NODE_OPTIONS"] = "--unavailable"
	}
}
