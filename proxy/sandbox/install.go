package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
	"spine/proxy/transport/process"
)

// updateInterval is how long an installed package is used before its registry is asked again.
const updateInterval = time.Hour

// launcher is a command such as npx, which downloads a server and runs it. The
// two are taken apart: the download gets a sandbox with the network and none of
// the user's files, and the server gets the result to read.
type launcher interface {
	// words returns the options and packages, which decide what is installed.
	words() []string
	// installed returns a program that needs no download, or "".
	installed(p *plan) string
	install(ctx context.Context, in *installer) error
	// program returns what to run from a folder that install has filled.
	program(p *plan, folder string) (string, error)
}

// parseLauncher returns a server's launcher, or nil, and the server's own arguments.
func parseLauncher(command string, args []string) (launcher, []string) {
	switch name := filepath.Base(command); {
	case name == "npx":
		return parseNPX(args)
	case name == "uvx":
		return parseUVX(args)
	case name == "uv" && len(args) > 2 && args[0] == "tool" && args[1] == "run":
		return parseUVX(args[2:])
	}
	return nil, args
}

// option is one of a launcher's own.
type option struct{ name, value string }

func (o option) String() string {
	if o.value == "" {
		return o.name
	}
	return o.name + "=" + o.value
}

// splitOptions reads options up to the first other word. withValue lists those that take the next one.
func splitOptions(args []string, withValue string) (options []option, rest []string) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if name == "--" {
			break
		}
		if !joined && len(args) > 0 && among(withValue, name) {
			value, args = args[0], args[1:]
		}
		options = append(options, option{name, value})
	}
	return options, args
}

// installer runs a package manager for one server.
type installer struct {
	server   *plan
	launcher string // the path of npx or uvx
	folder   string // where the packages go
	// What the package manager needs of the user's settings, credentials included.
	env   map[string]string
	files []string
	hosts []string
}

// install points the plan at its launcher's program, which it first installs or updates.
func (p *plan) install(ctx context.Context) error {
	if p.launcher == nil {
		return nil
	}
	for _, path := range p.localPackages() {
		p.addSource(path)
	}
	if path := p.launcher.installed(p); path != "" {
		p.path = path
		return nil
	}
	id := fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", localfs.Real(p.path), p.launcher.words(), p.localPackages())))
	in := &installer{server: p, launcher: p.path, folder: filepath.Join(p.private, "packages", id), env: map[string]string{}}
	if err := in.update(ctx); err != nil {
		return fmt.Errorf("installing it: %w", err)
	}
	p.add(in.folder, confine.Read)
	path, err := p.launcher.program(p, in.folder)
	p.path = path
	return err
}

// localPackages returns the files and folders among the launcher's words.
func (p *plan) localPackages() (paths []string) {
	for _, word := range p.launcher.words() {
		value := strings.TrimPrefix(strings.TrimPrefix(optionValue(word), "file://"), "file:")
		if path := configs.Resolve(p.dir, value); strings.ContainsAny(value, "./") && exists(path) {
			paths = append(paths, localfs.Real(path))
		}
	}
	return paths
}

func (in *installer) update(ctx context.Context) error {
	stamp := in.folder + ".done"
	isFresh := func() bool {
		info, err := os.Stat(stamp)
		return err == nil && time.Since(info.ModTime()) < updateInterval
	}
	if isFresh() {
		return nil
	}
	if err := os.MkdirAll(in.folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(in.folder + ".lock") // several windows start at once
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if isFresh() {
		return nil
	}
	const updateLimit = 20 * time.Second // offline, a package manager tries for minutes
	if exists(stamp) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, updateLimit)
		defer cancel()
	}
	err := in.server.launcher.install(ctx, in)
	if err != nil && exists(stamp) {
		slog.Warn("no update, so the installed version runs", "server", in.server.Server.Name, "error", err)
	} else if err != nil {
		return err
	}
	return os.WriteFile(stamp, nil, 0o600)
}

// inherit takes the variables with a prefix from spine's environment and the server's.
func (in *installer) inherit(prefix string) {
	for _, variable := range in.environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(name), prefix) {
			in.env[name] = value
		}
	}
}

// environ is what the launcher would have had without a sandbox.
func (in *installer) environ() []string {
	env := append(os.Environ(), "PATH="+in.server.env["PATH"])
	for name, value := range in.server.Server.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// tool finds the launcher's package manager.
func (in *installer) tool(name string) string {
	if beside := filepath.Join(filepath.Dir(in.launcher), name); exists(beside) {
		return beside
	}
	return in.server.lookPath(name)
}

// ask runs the package manager unconfined, for its settings. It does so where no server can have left any.
func (in *installer) ask(ctx context.Context, tool string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, tool, args...)
	command.Dir, command.Env = in.server.private, in.environ()
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %s", filepath.Base(tool), lastLines(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(output)), err
}

// allowRegistry lets the download reach a URL's host, which may be a private one.
func (in *installer) allowRegistry(address string) {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		in.hosts = append(in.hosts, u.Host)
	}
}

// step is one run of a package manager.
type step struct {
	tool     string
	args     []string
	env      map[string]string
	writable string
	// trusted gives it the user's settings. It is for a step that runs no package's scripts.
	trusted bool
}

// run gives a step any public host, since registries keep their files elsewhere
// and packages fetch more. It has nothing of the user's to send there.
func (in *installer) run(ctx context.Context, s step) error {
	scratch, err := os.MkdirTemp(in.server.private, "step")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	request := in.server.Request
	request.Server.Sandbox = &configs.Sandbox{}
	p := emptyPlan(request, in.server.machine, scratch)
	p.path, p.args, p.dir, p.env["PATH"] = s.tool, s.args, in.server.dir, in.server.env["PATH"]
	p.hosts, p.downloads = append(in.hosts, "*"), true
	p.add(in.folder, confine.Read)
	p.add(s.writable, confine.Write)
	if s.trusted {
		maps.Copy(p.env, in.env)
		for _, file := range in.files {
			p.addSoftware(file)
		}
	}
	maps.Copy(p.env, s.env)
	for _, program := range []string{s.tool, p.lookPath("python3"), p.lookPath("git"), s.env["UV_PYTHON"]} {
		p.addExecutable(program, 0)
	}
	for _, path := range in.server.localPackages() {
		p.addSource(path)
	}
	p.trimPath()
	p.protect()
	return runToEnd(ctx, process.Spec{Command: s.tool, Launch: p.launch})
}

func runToEnd(ctx context.Context, spec process.Spec) error {
	child, err := process.Start(spec)
	if err != nil {
		return err
	}
	defer child.Stop()
	defer context.AfterFunc(ctx, child.Stop)()
	child.Stdin.Close()
	go io.Copy(io.Discard, child.Stdout) //nolint:errcheck // it ends with the child
	const maxOutput = 1 << 20
	output, _ := io.ReadAll(io.LimitReader(child.Stderr, maxOutput))
	_, _ = io.Copy(io.Discard, child.Stderr)
	<-child.Exited()
	if child.Succeeded() {
		return nil
	}
	return errors.Join(context.Cause(ctx), fmt.Errorf("%s failed (%w): %s", filepath.Base(spec.Command), child.Status(), lastLines(string(output))))
}

func lastLines(text string) string {
	const limit = 800
	return strings.Join(strings.Fields(text[max(0, len(text)-limit):]), " ")
}
