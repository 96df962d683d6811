package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spine/configs"
)

const (
	uvxValueOptions = "--from -w --with --with-editable --with-requirements -c --constraints -b --build-constraints --overrides --env-file" +
		" --python-platform --torch-backend --index --default-index -i --index-url --extra-index-url -f --find-links --index-strategy" +
		" --keyring-provider -P --upgrade-package --resolution --prerelease --fork-strategy --exclude-newer --exclude-newer-package" +
		" --reinstall-package --link-mode -C --config-setting --no-build-package --no-binary-package --cache-dir --refresh-package" +
		" -p --python --python-preference --color --allow-insecure-host --directory --project --config-file"
	// uvxOwnOptions mean nothing to uv tool install, or name a place outside the sandbox.
	uvxOwnOptions = "--isolated --no-env-file --cache-dir"
)

// uvx is a parsed command line of uvx.
type uvx struct {
	options []string
	from    string
	command string
	python  string
	envFile string
}

func parseUVX(args []string) (launcher, []string) {
	options, rest := splitOptions(args, uvxValueOptions)
	if len(rest) == 0 {
		return nil, args
	}
	u := uvx{from: rest[0], command: rest[0]}
	if end := strings.IndexAny(u.command, "@[=<>~!"); end > 0 {
		u.command = u.command[:end]
	}
	for _, o := range options {
		switch {
		case o.name == "--from":
			u.from = o.value
		case o.name == "-p" || o.name == "--python":
			u.python = o.value
		case o.name == "--env-file":
			u.envFile = o.value
		case !among(uvxOwnOptions, o.name):
			u.options = append(u.options, o.String())
		}
	}
	return u, rest[1:]
}

func (u uvx) words() []string { return append(slices.Clone(u.options), "--python="+u.python, u.from) }

func (uvx) installed(*plan) string { return "" }

func (u uvx) install(ctx context.Context, in *installer) error {
	if u.envFile != "" {
		return fmt.Errorf("uvx's --env-file does not work in a sandbox: give the variables of %s as env", u.envFile)
	}
	uv := in.tool("uv")
	settings, err := in.ask(ctx, uv, slices.Concat([]string{"tool", "install", "--show-settings"}, u.options, []string{u.from})...)
	if err != nil {
		return err
	}
	for _, address := range regexp.MustCompile(`https?://[^"\s]+`).FindAllString(settings, -1) {
		in.allowRegistry(address)
	}
	in.inherit("UV_")
	userConfig := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), configs.Resolve("", "~/.config")), "uv")
	in.files = append(strings.Fields(in.env["UV_FIND_LINKS"]), "/etc/uv", userConfig, in.env["UV_CONFIG_FILE"])
	env := map[string]string{
		"XDG_CONFIG_HOME": filepath.Dir(userConfig), "UV_CACHE_DIR": filepath.Join(in.folder, "cache"),
		"UV_TOOL_DIR": filepath.Join(in.folder, "tools"), "UV_TOOL_BIN_DIR": filepath.Join(in.folder, "bin"),
		"UV_PYTHON_INSTALL_DIR": filepath.Join(in.folder, "python"), "UV_PYTHON": cmp.Or(u.python, in.env["UV_PYTHON"]),
	}
	// The Python that uvx would take. Without one, uv downloads it into the folder.
	find := []string{"python", "find", "--system", "--no-project"}
	if env["UV_PYTHON"] != "" {
		find = append(find, env["UV_PYTHON"])
	}
	if python, err := in.ask(ctx, uv, find...); err == nil {
		env["UV_PYTHON"] = python
	}
	install := step{tool: uv, args: slices.Concat([]string{"tool", "install"}, u.options, []string{u.from}), env: env, writable: in.folder, trusted: true}
	err = in.run(ctx, install)
	if err != nil && u.python == "" && strings.Contains(err.Error(), "Python") { // the package needs another
		env["UV_PYTHON"] = in.env["UV_PYTHON"]
		err = in.run(ctx, install)
	}
	if err != nil {
		return err
	}
	if err := in.installNodePackage(ctx); err != nil {
		slog.Warn("it runs without its Node package", "server", in.server.Server.Name, "error", err)
	}
	return nil
}

func (u uvx) program(p *plan, folder string) (string, error) {
	tools, _ := os.ReadDir(filepath.Join(folder, "tools"))
	for _, tool := range tools {
		bin := filepath.Join(folder, "tools", tool.Name(), "bin")
		if exists(bin, u.command) {
			p.env["PATH"] = bin + ":" + p.env["PATH"]
			p.env["PYTHONPYCACHEPREFIX"] = filepath.Join(p.home(), ".cache", "python") // the packages are read-only
			return filepath.Join(bin, u.command), nil
		}
	}
	return "", fmt.Errorf("the package %s has no program named %s", u.from, u.command)
}
