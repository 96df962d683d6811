package configs

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Sandbox confines a local server. What its profile names is added to it.
type Sandbox struct {
	Enabled  bool     `toml:"enabled"`
	Required bool     `toml:"required"` // false starts it with whatever the machine can enforce
	Hosts    []string `toml:"hosts"`
	Read     []string `toml:"read" is:"path"`
	Write    []string `toml:"write" is:"path"`
	// Project is the checkout that the server works in, if its profile says that it does. In fills it in.
	Project string `toml:"-"`
}

// Defaults returns what sandbox = {} means.
func (Sandbox) Defaults() any { return Sandbox{Enabled: true, Required: true} }

// ProfileSandbox is what a profile's server needs in a sandbox.
type ProfileSandbox struct {
	Hosts     []string          `toml:"hosts"`
	URLs      bool              `toml:"urls"`      // also the hosts of the URLs in its args and env
	Read      []string          `toml:"read"`      // patterns, which may start with ~
	Runs      []string          `toml:"runs"`      // the programs that it starts from PATH
	Project   bool              `toml:"project"`   // it works in the project's folder
	Files     []string          `toml:"files"`     // the options and variables that name a file for its data
	Folders   []string          `toml:"folders"`   // for its data: paths from ~, and options that name one
	Env       map[string]string `toml:"env"`       // in which ~ is its private home
	Processes bool              `toml:"processes"` // its children read /proc
	// NodePackage is a pattern, from its Python environment, for a folder in which it would run npm install.
	NodePackage string `toml:"node_package"`
	// Suggests are hosts that setup writes into a new entry, where the user can see and revoke them.
	Suggests []string `toml:"suggests"`
	// Inherits are patterns, from its program's folder or ~, for the data file that it kept without a sandbox.
	Inherits []string `toml:"inherits"`
	// Unless are the options and systems with which it passes its check inside, but cannot work there.
	Unless []string `toml:"unless"`
	// Headless is the option without which it opens a window wherever there is a display. A sandbox has none.
	Headless string `toml:"headless"`
	Note     string `toml:"note"` // what a person would notice
}

// SandboxNeeds returns what the profile of s says that it needs, if anything.
func (c *Config) SandboxNeeds(s *Server) ProfileSandbox {
	if profile := c.ProfileOf(s); profile != nil && profile.Sandbox != nil {
		return *profile.Sandbox
	}
	return ProfileSandbox{}
}

// OpensWindow reports whether s would use this display.
func (c *Config) OpensWindow(s *Server) bool {
	option := c.SandboxNeeds(s).Headless
	return option != "" && !slices.Contains(s.Args, option) && os.Getenv("DISPLAY")+s.Env["DISPLAY"] != ""
}

// LoadedFolders lists the folders from which spine takes code or rules.
func (c *Config) LoadedFolders() []string {
	if c.Plugins.Enabled {
		return []string{c.profileDir(), c.Plugins.Directory}
	}
	return []string{c.profileDir()}
}

// Sandboxed reports whether s runs in a sandbox. s may be nil.
func (s *Server) Sandboxed() bool { return s != nil && s.Sandbox != nil && s.Sandbox.Enabled }

// SetSandbox returns data with a server's sandbox turned on or off. Its other keys are kept.
func SetSandbox(data []byte, server string, on bool) ([]byte, error) {
	c, at, err := findServer(data, server)
	if err != nil {
		return nil, err
	}
	entry := index("servers", at)
	switch s := &c.Servers[at]; {
	case s.Transport != TransportStdio:
		return nil, fmt.Errorf("%s does not run on this machine, so it cannot be sandboxed", server)
	case s.Sandboxed() == on:
		return data, nil
	case s.Sandbox == nil:
		return SetKey(data, join(entry, "sandbox"), Sandbox{}.Defaults())
	}
	return SetKey(data, join(entry, "sandbox.enabled"), on)
}

// sandboxIn returns the sandbox of s in a checkout.
func (c *Config) sandboxIn(s *Server, checkout string) *Sandbox {
	if !s.Sandboxed() {
		return s.Sandbox
	}
	sandbox := *s.Sandbox
	if c.SandboxNeeds(s).Project {
		sandbox.Project = checkout
	}
	return &sandbox
}

// Granting returns c with the folders that a session has opened to its servers.
func (c *Config) Granting(grants []Granted) *Config {
	view := *c
	view.Servers = slices.Clone(c.Servers)
	for _, granted := range grants {
		s := view.Server(granted.Server)
		if !granted.NeedsRestart() || !s.Sandboxed() {
			continue
		}
		s.Sandbox = new(*s.Sandbox)
		list := &s.Sandbox.Read
		if granted.Kind == GrantWrite {
			list = &s.Sandbox.Write
		}
		if !slices.Contains(*list, granted.Value) {
			*list = append(slices.Clip(*list), granted.Value)
		}
	}
	return &view
}

// LaunchKey changes with what a running sandbox cannot take up. Hosts are looked up for each connection.
func (s *Sandbox) LaunchKey() string {
	if s == nil || !s.Enabled {
		return ""
	}
	return fmt.Sprintf("%q %q %q %v", s.Read, s.Write, s.Project, s.Required)
}

func (d *decoder) sandbox(key string, s *Server) {
	if s.Sandboxed() && s.Transport != TransportStdio {
		d.fail(key+".sandbox", "needs a server with a command: one at a url does not run here")
	}
	if s.Sandbox != nil {
		d.hosts(key+".sandbox.hosts", s.Sandbox.Hosts)
	}
}

func (d *decoder) hosts(key string, hosts []string) {
	for i, text := range hosts {
		if _, err := ParseHost(text); err != nil {
			d.fail(index(key, i), "cannot be %q: %v", text, err)
		}
	}
}

// Host is an entry of Sandbox.Hosts, or where a connection goes.
type Host struct {
	Name string // in lower case: a name, *.domain, an address, or *
	Port uint16 // 0 is any
}

// ParseHost reads a name, *.domain, an address or *, with an optional port.
func ParseHost(text string) (Host, error) {
	if strings.Contains(text, "/") {
		return Host{}, errors.New("write the host alone, as in api.example.com or 10.0.0.5:5432")
	}
	var host Host
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, errors.New("a port is a number from 1 to 65535")
		}
		host.Port = uint16(number)
	}
	if address, err := netip.ParseAddr(name); err == nil && address.Zone() == "" {
		host.Name = address.Unmap().String()
		return host, nil
	}
	host.Name = strings.TrimSuffix(strings.ToLower(name), ".")
	if host.Name != "*" && !isHostName(strings.TrimPrefix(host.Name, "*.")) {
		return Host{}, errors.New("a host is a name in ASCII, *.domain, an address, or *")
	}
	return host, nil
}

// isHostName refuses a name that ends in a number, such as 127.1 or 0x7f000001,
// since some resolvers read it as an address.
func isHostName(name string) bool {
	last := ""
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(name) <= 253 && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

// String returns h as the config writes it.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(int(h.Port)))
}
