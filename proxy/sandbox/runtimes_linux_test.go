package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/proxy/sandbox/confine"
)

// layOut makes files from lines such as "name", "name = content" and "name -> target". ~ is home.
func layOut(t *testing.T, home, lines string) {
	for line := range strings.SplitSeq(strings.ReplaceAll(lines, "~/", home+"/"), "; ") {
		name, content, _ := strings.Cut(line, " = ")
		name, target, isLink := strings.Cut(name, " -> ")
		path := filepath.Join(home, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			must(0, os.Symlink(target, path))
		} else {
			must(0, os.WriteFile(path, []byte(cmp.Or(content, "\x7fELF")), 0o700))
		}
	}
}

func TestAServerGetsItsCodeAndNoMore(t *testing.T) {
	const (
		python = "py/bin/python3; py/lib/libpython.so; "
		venv   = python + "env/pyvenv.cfg = home = ~/py/bin; env/bin/python; env/bin/activate; env/lib/python3/site-packages/a.py; "
		node   = ".nvm/v20/bin/node; .nvm/v20/lib/node_modules/s/index.js = #!/usr/bin/env node; "
		source = "app/pyproject.toml; app/src/s/__init__.py; app/src/.env; "
	)
	for name, test := range map[string]struct{ files, command, variable, shown, hidden string }{
		"a global package under nvm": {
			node + ".nvm/v20/bin/s -> ../lib/node_modules/s/index.js; .nvm/alias", "~/.nvm/v20/bin/s", "",
			".nvm/v20/bin/node .nvm/v20/lib/node_modules/s/index.js", ".nvm/alias"},
		"a version manager's shim": {
			".pyenv/shims/python = #!/bin/sh; .pyenv/versions/3/bin/python", "~/.pyenv/shims/python", "", ".pyenv/versions/3/bin/python", ""},
		"a virtual environment of copies": {venv + "env/notes", "~/env/bin/python", "", "py/lib/libpython.so env/lib/python3/site-packages/a.py", "env/notes"},
		"an editable install": {
			venv + source + "env/lib/python3/site-packages/s.pth = ~/app/src\n~/work\n~/", "~/env/bin/python -m s", "",
			"app/src/s/__init__.py", "app/src/.env work/notes.txt"},
		"a list of paths that the server could have written": {
			venv + source + "env/lib/python3/site-packages/s.pth = ~/app/src", "~/env/bin/python -m s ~/env", "", "", "app/src/s/__init__.py"},
		"PYTHONPATH":           {python + source + "x", "~/py/bin/python3 -m s", "PYTHONPATH=~/app/src:~/", "app/src/s/__init__.py", "app/src/.env work/notes.txt"},
		"the user's packages":  {python + ".local/lib/python3/site-packages/s.py; .local/share/x", "~/py/bin/python3 -m s", "", ".local/lib/python3/site-packages/s.py", ".local/share/x"},
		"a script on its own":  {python + "work/s.py; work/other.py", "~/py/bin/python3 ~/work/s.py", "", "work/other.py", "work/notes.txt"},
		"a runtime behind env": {venv + "x", "/usr/bin/env A=b ~/env/bin/python", "", "py/lib/libpython.so", ""},
		"a wrapper": {
			venv + node + "w/s.js; w/run = #!/bin/sh\n. \"$HOME/env/bin/activate\"\ncat ~/diary.txt\nexec node \"$(dirname \"$0\")/s.js\"", "~/w/run", "PATH=~/.nvm/v20/bin",
			"w/s.js env/bin/activate .nvm/v20/bin/node", ""},
		"a wrapper that the server could have written": {
			source + "w/run = #!/bin/sh\npython ~/app/src/s/__init__.py", "~/w/run ~/w", "", "", "app/src/s/__init__.py"},
		"a monorepo": {
			node + source + `m/package.json = {"workspaces":[]}; m/a/package.json; m/a/s.js; m/b/package.json; m/c/package.json; m/node_modules/@m/b -> ../../b; m/node_modules/far -> ~/app`,
			"~/.nvm/v20/bin/node ~/m/a/s.js", "", "m/a/package.json m/b/package.json", "m/c/package.json app/pyproject.toml"},
		"a runner in its package":               {"bin/npm; work/package.json", "~/bin/npm start", "", "work/notes.txt", ""},
		"a runner of another":                   {"bin/pnpm; work/package.json", "~/bin/pnpm dlx s", "", "", "work/notes.txt"},
		"a server that is started in a project": {"bin/s; work/package.json", "~/bin/s", "", "", "work/notes.txt"},
		"a project that looks like a runtime":   {"p/bin/s; p/lib/a; p/conf/site.yml; p/ssl/site", "~/p/bin/s", "", "p/lib/a", "p/conf/site.yml p/ssl/site"},
	} {
		t.Run(name, func(t *testing.T) {
			home, _ := newHome(t)
			layOut(t, home, test.files)
			words := strings.Fields(strings.ReplaceAll(test.command, "~/", home+"/"))
			r := newRequest(words[0], words[1:]...)
			r.Gate, r.Server.Cwd = closedGate{r.Server}, filepath.Join(home, "work")
			if variable, value, set := strings.Cut(strings.ReplaceAll(test.variable, "~/", home+"/"), "="); set {
				r.Server.Env = map[string]string{variable: value}
			}
			p := must(newPlan(r, Report{Level: confine.Namespaces}))
			must(0, p.addProgram(t.Context()))
			p.protect()
			for files, want := range map[string]confine.Access{test.shown: confine.Read, test.hidden + " diary.txt .ssh/id_ed25519": confine.Hidden} {
				for file := range strings.FieldsSeq(files) {
					if got := p.accessTo(filepath.Join(home, file)); got != want {
						t.Errorf("%s has access %d, want %d", file, got, want)
					}
				}
			}
		})
	}
}
