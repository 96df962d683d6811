package access

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/call"
)

// siteOf returns a function that gives the host of a tool's repositories: the one
// in the server's settings, or the public one, or else the server's own name.
func (s *server) siteOf(t *call.Tool) func() string {
	return sync.OnceValue(func() string {
		for _, name := range slices.Sorted(maps.Keys(s.entry.Env)) {
			words := call.Words(name)
			value, _ := configs.Expand(s.entry.Env[name])
			d, ok := call.ParseURL(value)
			if ok && strings.HasPrefix(call.Lower(name), "git") && call.AnyAmong(words, " url host ") && !call.AnyAmong(words, " proxy redirect ") {
				return strings.TrimPrefix(d.Name, "api.")
			}
		}
		if t.Profile != nil && t.Profile.Site != "" {
			return t.Profile.Site
		}
		about := call.Lower(s.name + " " + s.entry.URL + " " + filepath.Base(s.entry.Command) + " " + strings.Join(s.entry.Args, " "))
		for _, text := range []string{about, call.Lower(string(t.Definition))} {
			for _, p := range s.config.Profiles() {
				if p.Site != "" && strings.Contains(text, p.Name) {
					return p.Site
				}
			}
		}
		return call.Lower(s.name)
	})
}

// readRepositories finds the hosted repositories that a call names.
func (r *reader) readRepositories(fields []field, sends bool) {
	if r.local {
		return
	}
	var owners []string
	for _, f := range fields {
		if f.part == owner && f.key == f.top && (r.declared == nil || r.declared[f.top]) {
			owners = append(owners, f.text+"/")
		}
	}
	if len(owners) == 0 {
		owners = []string{""}
	}
	// A path that climbs may lead a server's request out of the repository.
	climbs := slices.ContainsFunc(fields, func(f field) bool { return f.kind == isPath && f.part != repository && strings.Contains(f.text, "../") })
	for _, f := range fields {
		if f.part != repository || f.key != f.top || f.kind == isPath && !r.remote {
			continue
		}
		for _, owner := range owners[:min(len(owners), maxDestinations)] {
			name, _ := url.PathUnescape(owner + f.text)
			if !strings.Contains(name, "://") {
				name = "https://" + r.site() + "/" + name
			}
			d, ok := call.ParseRepository(name)
			if !ok {
				d = call.ServerDestination(r.server.name)
			} else if r.declared == nil || r.declared[f.top] {
				r.Repository = cmp.Or(r.Repository, d.Name)
			}
			if sends {
				r.send(d)
			}
			if sends && !climbs && !call.AnyAmong(r.words, " fork transfer ") {
				r.claim(f)
			}
		}
	}
}

// readGitTool reads a tool that does what git push, fetch, pull or clone does.
func (r *reader) readGitTool(fields []field) {
	t := transfer{push: r.words[1] == "push"}
	folder := slices.Concat(r.starts, r.serverFolders())[0]
	for _, f := range fields {
		switch {
		case f.part == location || call.Among(f.key, " remote remote_name remoteName "):
			t.remote = f.text
		case f.kind == isPath && r.words[1] != "clone":
			folder = enter(folder, f.text)
		}
	}
	r.addTransfer(t, folder)
}

// transfer is an exchange of git's with a remote.
type transfer struct {
	folder []string // the steps to its repository
	remote string   // a name or a URL; empty for the usual one
	push   bool
}

func (r *reader) addTransfer(t transfer, folder string) {
	for _, step := range t.folder {
		folder = enter(folder, step)
	}
	addresses := []string{t.remote}
	if !strings.ContainsAny(t.remote, ":/") && t.remote != "." {
		addresses = remoteURLs(folder, t.remote)
	}
	if len(addresses) == 0 && t.push || !r.server.sharesDisk {
		r.addServer()
	}
	for _, address := range addresses {
		d, ok := call.ParseRepository(address)
		switch {
		case !strings.Contains(address, ":") || hasDrive(address) || strings.HasPrefix(address, "file:///"): // a folder
		case ok:
			d.Fetch = !t.push
			r.send(d)
		default:
			r.addServer()
		}
	}
}

// remoteURLs returns where a remote of the repository in folder leads. With no
// name it returns those of each remote that git may choose.
func remoteURLs(folder, name string) (addresses []string) {
	names := []string{name}
	if name == "" {
		names = []string{"origin"}
		for line := range strings.Lines(askGit(folder, "config", "--get-regexp", `^(remote\.pushdefault|branch\..*\.pushremote)$`)) {
			names = append(names, strings.TrimSpace(line[strings.IndexByte(line, ' ')+1:]))
		}
		branch := strings.TrimSpace(askGit(folder, "symbolic-ref", "--short", "HEAD"))
		names = append(names, strings.TrimSpace(askGit(folder, "config", "branch."+branch+".remote")))
	}
	for remote, address := range remotes(folder) {
		if slices.Contains(names, remote) {
			addresses = append(addresses, address...)
		}
	}
	for _, name := range names {
		if strings.Contains(name, ":") {
			addresses = append(addresses, name)
		}
	}
	slices.Sort(addresses)
	return addresses
}

// remotes returns the URLs of each remote, as git itself would rewrite them.
func remotes(folder string) map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(askGit(folder, "remote", "-v")) {
		if columns := strings.Fields(line); len(columns) > 1 {
			all[columns[0]] = append(all[columns[0]], columns[1])
		}
	}
	return all
}

// Remotes returns the names, as destinations, of the remotes of the repository in folder.
func Remotes(folder string) (names []string) {
	for _, address := range slices.Concat(slices.Collect(maps.Values(remotes(folder)))...) {
		if d, ok := call.ParseRepository(address); ok && strings.Contains(address, ":") {
			names = append(names, d.Name)
		}
	}
	return names
}

// askGit returns what a command that only reads git's settings prints, or "".
func askGit(folder string, args ...string) string {
	if folder == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "git", append([]string{"-C", filepath.FromSlash(folder)}, args...)...).Output() // then nothing is known
	return string(output)
}
