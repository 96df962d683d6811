package access

import (
	"errors"
	"path"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
)

// windowsRooted reports whether a path starts with a drive or a network share.
func windowsRooted(name string) bool {
	return hasDrive(name) && len(name) > 2 && (name[2] == '/' || name[2] == '\\') || strings.HasPrefix(name, `\\`)
}

func hasDrive(name string) bool { return len(name) > 1 && name[1] == ':' && name[0]|0x20-'a' < 26 }

// windowsForm rewrites a path as Windows reads it: without the \\?\ prefix,
// alternate streams, and dots or spaces at the end of a name.
func windowsForm(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	for _, prefix := range []string{"//?/", "//./", "/??/", "/"} {
		rest, ok := strings.CutPrefix(name, prefix)
		if ok && hasDrive(rest) {
			name = rest
		} else if ok && prefix != "/" && strings.HasPrefix(strings.ToUpper(rest), "UNC/") {
			name = "//" + rest[len("UNC/"):]
		}
	}
	drive := ""
	if hasDrive(name) {
		drive, name = strings.ToUpper(name[:2]), name[2:]
	}
	if !strings.ContainsAny(name, ": ") && !strings.Contains(name+"/", "./") {
		return drive + name
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		part, _, _ = strings.Cut(part, ":")
		part = strings.TrimRight(part, " ")
		if part != "." && part != ".." {
			part = strings.TrimRight(part, ". ")
		}
		parts[i] = part
	}
	return drive + strings.Join(parts, "/")
}

// knownShare reports whether the user's config names the share that a path is
// on. No other is looked at: Windows would offer it the user's credentials.
func (r *reader) knownShare(name string) bool {
	share := func(name string) localfs.Folded {
		return localfs.Fold(strings.Join(strings.SplitN(name+"////", "/", 5)[:4], "/"))
	}
	return slices.ContainsFunc(r.serverFolders(), func(dir string) bool { return share(dir) == share(name) }) ||
		slices.ContainsFunc(r.server.allowedRoots, func(dir string) bool { return share(localfs.Real(dir)) == share(name) })
}

// unreachable adds a path by its name alone, since this system cannot or must not follow it.
func (r *reader) unreachable(as call.Candidate, name string, depth int) error {
	name = windowsForm(name)
	host, rest, _ := strings.Cut(strings.TrimLeft(name, "/"), "/")
	share, _, _ := strings.Cut(rest, "/")
	switch {
	case depth == 2 || depth == 1 && (share == "" || strings.ContainsAny(host+share, "\n*+[{(")) || !r.server.jailed:
		return nil
	case r.Windows && (call.Among(strings.ToLower(host), " . ? ?? localhost 127.0.0.1 ") || configs.Match("?$", share)):
		return errors.New("reaches a disk as a device or through the network, where spine cannot follow it. Give a path with a drive letter")
	}
	as.Place, as.Aliases = localfs.Place{Path: name, Missing: 1}, []string{path.Clean(name)}
	r.add([]call.Candidate{as}, call.Likely)
	return nil
}

// withDrive completes a Windows path such as \Users\me, or Git Bash's /c/Users/me.
func (r *reader) withDrive(name string) string {
	if len(name) > 2 && name[2] == '/' && hasDrive(name[1:2]+":") {
		return name[1:2] + ":" + name[2:]
	}
	if start := r.serverFolders()[0]; hasDrive(start) {
		return start[:2] + name
	}
	return name
}
