package access

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// No system takes a longer path.
const (
	maxLength = 32 << 10
	maxNames  = 512
)

// follow adds the candidates for every spelling of a mention, and returns the
// likeliest, or nil if it is no local path.
func (r *reader) follow(m mention) (likeliest *call.Candidate, err error) {
	names, explicit := spellings(m.text, r.Windows)
	// depth is how much of an absolute path must exist for it to count as
	// local: "/api/users" is no file here, nor "/lib/a.rb" in a repository.
	// A repository that the call gives as a folder here is not remote after all.
	depth := 0
	if r.server.remote || r.remote && !explicit && !m.role.local && len(r.starts) == 0 {
		depth = 2
	} else if m.role.kind != isPath && !explicit {
		depth = 1
	}
	as := call.Candidate{Text: m.text, Likelihood: call.Likely}
	if m.role.hosted && len(r.starts) == 0 && strings.HasPrefix(m.text, "/") && !strings.Contains(m.text, "..") {
		as.Likelihood = call.Possible // it only looks like a local path
	}
	for _, name := range names {
		found, err := r.spelling(as, name, depth)
		if err != nil {
			return nil, err
		}
		likeliest = cmp.Or(likeliest, found)
	}
	if as.Likelihood != call.Likely {
		return nil, nil
	}
	return likeliest, nil
}

// spelling adds the candidates for one spelling, each a copy of as, and returns the likeliest.
func (r *reader) spelling(as call.Candidate, name string, depth int) (*call.Candidate, error) {
	switch {
	case r.Windows && (strings.HasPrefix(name, "//") || strings.HasPrefix(name, "/??/")) && !r.knownShare(name),
		!r.Windows && windowsRooted(name):
		return nil, r.unreachable(as, name, depth)
	case r.Windows && hasDrive(name) && !windowsRooted(name):
		if depth > 0 {
			return nil, nil
		}
		return nil, errors.New("starts at a drive's current folder, which spine cannot know. Give an absolute path")
	case isRooted(name):
		if r.Windows && !strings.HasPrefix(name, "//") && !windowsRooted(name) {
			name = r.withDrive(name)
		}
		found, err := r.absolute(as, name, depth)
		return r.add(found, as.Likelihood), err
	case name == "" && (depth > 0 || len(r.serverFolders()) == 1): // an option that was left empty
	case depth == 0 || climbs(name) || depth == 1 && strings.HasPrefix(name, "./"):
		return r.relative(as, name)
	}
	return nil, nil
}

// add keeps the readings of one path, and returns the first, or nil.
func (r *reader) add(readings []call.Candidate, likelihood call.Likelihood) *call.Candidate {
	if len(readings) == 0 {
		return nil
	}
	for i := range readings {
		readings[i].Likelihood = likelihood
	}
	r.Reach.Candidates = append(r.Reach.Candidates, readings...)
	return &readings[0]
}

func isRooted(name string) bool { return strings.HasPrefix(name, "/") || windowsRooted(name) }

// climbs reports whether a relative path leaves the folder that it starts from.
func climbs(name string) bool {
	return strings.Contains(name, "..") && localfs.Within(path.Clean(name), "..")
}

func (r *reader) serverFolders() []string {
	if r.folders == nil {
		r.folders = r.server.folders(r.roots(r.server.name))
	}
	return r.folders
}

// relative reads a path from the folder that the server most likely starts
// at, and from its other folders as far as the disk suggests that they are meant.
func (r *reader) relative(as call.Candidate, name string) (*call.Candidate, error) {
	folders := slices.Concat(r.starts, r.serverFolders())
	chosen := folders[0]
	if len(r.starts) == 0 {
		chosen = folders[likeliest(folders, name)]
	}
	as.From = chosen
	found, err := r.absolute(as, chosen+"/"+name, 0)
	if err != nil {
		return nil, err
	}
	best := &found[0]
	if r.server.jailed || best.Exists() {
		r.add(found, call.Likely)
	}
	for _, start := range folders {
		if start == chosen || !strings.Contains(name, "..") && !exists(path.Dir(start+"/"+name)) {
			continue
		}
		as.From = start
		other, _ := r.absolute(as, start+"/"+name, 0) // what leads nowhere from here is not meant
		switch {
		case len(other) == 0:
		case other[0].Exists() && best.Exists():
			r.add(other, call.Possible)
		case other[0].Exists() && !r.writes:
			best = r.add(other, call.Likely)
		case other[0].Exists():
			r.add(other, call.Likely)
		case r.writes && other[0].Missing == 1 && r.server.jailed:
			r.add(other, call.Unlikely)
		}
	}
	return best, nil
}

// absolute reads a path both as the system follows it and as it is once ".."
// is taken out first, which is what Node and Go servers do.
func (r *reader) absolute(as call.Candidate, name string, depth int) (found []call.Candidate, err error) {
	clean := filepath.ToSlash(filepath.Clean(name))
	readings := []string{clean}
	if strings.Contains(name, "..") {
		readings = append(readings, name)
	}
	for _, reading := range readings {
		if !startsHere(reading, depth) {
			continue
		}
		if err := malformed(reading); err != nil {
			return nil, err
		}
		for _, equivalents := range []bool{true, false} {
			as.Place, err = localfs.Resolver{Equivalents: equivalents, ShortNames: r.Windows}.Resolve(reading)
			if err != nil {
				return nil, fmt.Errorf("leads nowhere: %w", err)
			}
			// Samba and WSL read names as Windows does, so that form counts everywhere.
			as.Aliases = slices.Compact(append([]string{as.Path, clean, windowsForm(clean)}, as.Via...))
			found = append(found, as)
			if !as.Respelt {
				break
			}
		}
	}
	return found, nil
}

// startsHere reports whether the first depth names of an absolute path exist.
func startsHere(name string, depth int) bool {
	if depth == 0 {
		return true
	}
	end := len(filepath.VolumeName(name))
	for range depth {
		rest := strings.TrimLeft(name[end:], "/")
		first, _, _ := strings.Cut(rest, "/")
		if first == "" {
			return false
		}
		end = len(name) - len(rest) + len(first)
	}
	return exists(name[:end])
}

func exists(name string) bool {
	_, ok := localfs.StampOf(name)
	return ok
}

func malformed(name string) error {
	switch {
	case len(name) > maxLength || strings.Count(name, "/") > maxNames:
		return errors.New("is too long for a path")
	case strings.Contains(name, "\x00"):
		return errors.New("has a NUL character in it, which no path has")
	}
	return nil
}
