package access

import (
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
)

// server is what the config says about where a server's paths lead.
type server struct {
	config *configs.Config
	entry  *configs.Server
	name   string
	jailed bool
	remote bool // it runs on another machine
	// isService says that it is there, or has a credential for something that is.
	isService bool
	// sharesDisk says that a path leads it to the same file as it does spine.
	sharesDisk   bool
	allowedRoots []string
	// places returns its working folder, and the arguments that may be folders.
	places func() (cwd string, args []string)
}

func newServer(config *configs.Config, name string) *server {
	entry := config.Server(name)
	if entry == nil {
		entry = &configs.Server{Jail: true}
	}
	s := &server{config: config, entry: entry, name: name, jailed: entry.Jail, remote: isRemote(entry.URL), allowedRoots: config.Security.Path.AllowedRoots}
	s.isService = s.remote
	for name := range entry.Env {
		s.isService = s.isService || call.AnyAmong(call.Words(name), " token key apikey secret password credentials pat ")
	}
	s.sharesDisk = entry.Jail && entry.RunsHere()
	s.places = sync.OnceValues(func() (string, []string) {
		cwd, _ := configs.Expand(entry.Cwd) // a server with an unset variable does not run
		cwd, _ = filepath.Abs(configs.Resolve(filepath.Dir(config.Path), cwd))
		var args []string
		for _, arg := range entry.Args {
			arg, _ = configs.Expand(arg)
			if strings.HasPrefix(arg, "-") {
				_, arg, _ = strings.Cut(arg, "=")
			}
			if arg != "" {
				args = append(args, configs.Resolve(cwd, arg))
			}
		}
		return cwd, args
	})
	return s
}

func isRemote(address string) bool {
	address, _ = configs.Expand(address)
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return !ip.IsLoopback() && !ip.IsUnspecified() && !configs.Match("*localhost", strings.ToLower(parsed.Hostname()))
}

// folders returns where the server may start a relative path, likeliest first:
// the client's roots, the folders among its arguments, and its working folder.
func (s *server) folders(roots []string) (dirs []string) {
	cwd, args := s.places()
	for _, root := range roots {
		if names, _ := spellings(root, filepath.Separator == '\\'); len(names) > 0 {
			dirs = append(dirs, names[0])
		}
	}
	for _, arg := range args {
		if info, err := os.Stat(arg); err == nil && info.IsDir() {
			dirs = append(dirs, filepath.ToSlash(arg))
		}
	}
	return append(dirs, filepath.ToSlash(cwd))
}

// likeliest picks among folders as the reference file server does: the first
// from which the path stays inside any of those that it was given.
func likeliest(folders []string, relative string) int {
	given := folders[:len(folders)-1]
	return max(0, slices.IndexFunc(given, func(start string) bool { return localfs.WithinAny(path.Join(start, relative), given) }))
}
