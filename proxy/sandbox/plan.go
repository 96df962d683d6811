package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
	"spine/proxy/sandbox/egress"
	"spine/proxy/stage/jail"
)

// plan is what one server may use.
type plan struct {
	Request
	machine   Report
	needs     configs.ProfileSandbox
	protected func(path string, isDir bool) bool // as the jail judges
	userHome  string
	private   string // holds the home and the temporary folder

	launcher launcher // nil if the command is the server itself
	path     string
	args     []string
	env      map[string]string
	dir      string
	hosts    []string
	proxy    *egress.Proxy
	own      *lru.Cache[string, struct{}] // what runs later, and was created by the running server

	programs     map[string]bool // that have been granted
	wrappers     []string        // the shell scripts that have been read
	inVirtualEnv bool
	downloads    bool // it is a launcher's, and gets none of the user's code

	access  map[string]confine.Access
	links   map[string]string
	sockets []string
	listed  []string
	// folders are the user's own among the grants, which may hold protected files.
	folders []string
	// named are the paths that the config gives itself, which no pattern protects.
	named []string
	search
}

// emptyPlan has the system's files, and a private folder by this name.
func emptyPlan(r Request, machine Report, private string) *plan {
	p := &plan{
		Request: r, machine: machine, protected: jail.Protected(r.Config),
		userHome: localfs.Real(configs.Resolve("", "~")), private: private,
		access: map[string]confine.Access{}, links: map[string]string{}, programs: map[string]bool{},
	}
	p.proxy = p.newProxy()
	p.addSystem()
	p.access[p.home()], p.access[p.temp()] = confine.Write, confine.Write
	p.sockets = []string{p.home(), p.temp()}
	p.inheritEnvironment()
	return p
}

// newPlan has all but the program, and what must be kept from the server.
func newPlan(r Request, machine Report) (*plan, error) {
	// Short, since a socket's whole path must fit in about 100 bytes.
	id := fmt.Sprintf("%.4x", sha256.Sum256([]byte(r.Config.Path+"\x00"+r.Server.Name)))
	p := emptyPlan(r, machine, filepath.Join(localfs.Real(configs.UserDirs().Data), "sandbox", id))
	p.needs = r.Config.SandboxNeeds(&r.Server)
	p.dir = localfs.Real(r.Server.Cwd)
	p.launcher, p.args = parseLauncher(r.Server.Command, slices.Clone(r.Server.Args))
	for name, value := range p.needs.Env {
		p.env[name] = strings.ReplaceAll(value, "~", p.home())
	}
	p.inheritCredentials()
	maps.Copy(p.env, r.Server.Env)
	p.hosts = slices.Concat(p.needs.Hosts, p.hostsInURLs())
	grants, err := p.grants()
	if err != nil {
		return nil, err
	}
	return p, p.addGrants(grants)
}

func (p *plan) home() string { return filepath.Join(p.private, "home") }
func (p *plan) temp() string { return filepath.Join(p.private, "tmp") }

// hostsInURLs returns where the server is told to connect, if its profile says that it is.
func (p *plan) hostsInURLs() (hosts []string) {
	if !p.needs.URLs {
		return nil
	}
	for _, text := range slices.AppendSeq(slices.Clone(p.args), maps.Values(p.Server.Env)) {
		if u, err := url.Parse(optionValue(text)); err == nil && u.Host != "" {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}

func (p *plan) add(path string, access confine.Access) { p.access[path] = max(p.access[path], access) }

// accessTo returns what the plan so far allows of a real path.
func (p *plan) accessTo(path string) confine.Access {
	for {
		access, found := p.access[path]
		if found || path == filepath.Dir(path) {
			return access
		}
		path = filepath.Dir(path)
	}
}

// addSoftware lets a path be read, if it exists and cannot be read yet.
func (p *plan) addSoftware(path string) {
	real, _ := p.follow(path)
	if real != "" && p.accessTo(real) == confine.Hidden && !localfs.Within(p.userHome, real) {
		p.add(real, confine.Read)
	}
}

// follow returns where a path leads, or "", and the links on the way, which it keeps for the sandbox.
func (p *plan) follow(path string) (real string, links []string) {
	const maxLinks = 40
	real = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(real, name)
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || len(links) > maxLinks:
			return "", nil
		case err != nil:
			real = next
			continue
		case filepath.IsAbs(target):
			real = "/"
		}
		links, rest = append(links, next), target+"/"+rest
		if !localfs.Within(next, "/proc") {
			p.links[next] = target
		}
	}
	return real, links
}

func (p *plan) policy() confine.Policy {
	return confine.Policy{
		Level: p.machine.Level, MaxABI: p.machine.MaxABI,
		Path: p.path, Args: append([]string{p.path}, p.args...), Env: p.env, Dir: p.dir,
		Rules: p.rules(), Listed: p.listed, Links: p.links, Temp: p.temp(), Sockets: p.sockets, Processes: p.needs.Processes,
		Guarded:  slices.DeleteFunc(slices.Clone(p.folders), func(folder string) bool { return p.accessTo(folder) != confine.Write }),
		Reserved: p.reserved(), ReservedPaths: p.linkedConfigs, Configs: jail.ClientConfigs(),
	}
}

// rules leaves out what says no more than the rule above it.
func (p *plan) rules() confine.Rules {
	return slices.DeleteFunc(confine.Sorted(p.access), func(rule confine.Rule) bool {
		return p.accessTo(filepath.Dir(rule.Path)) == rule.Access
	})
}
