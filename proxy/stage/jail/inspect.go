package jail

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// Limits on one call. No system takes a longer path.
const (
	maxLength = 32 << 10
	maxNames  = 512 // in one path
	maxPaths  = 20_000
)

// inspection is the check of one call. Its methods return the problem, or "".
type inspection struct {
	*Stage
	*bounds
	*profile
	call *call.Call

	starts   []string // the folders that the call itself gives for its relative paths
	folders  []string // the server's, once needed
	targets  []target // what the call works on
	contexts []target // where it works

	// elsewhere says that the mention in hand only looks like a local path.
	// allowed_roots leaves it alone, though it may name nothing protected.
	elsewhere bool
}

// target is the likeliest place that a mention leads to.
type target struct {
	localfs.Place
	mention
}

func (in *inspection) run(mentions []mention) string {
	// The folders that relative paths start from come first.
	for _, bases := range []bool{true, false} {
		for _, m := range mentions {
			if m.role.base != bases {
				continue
			}
			if m.role.kind == prose {
				if problem := in.operands(m); problem != "" {
					return problem
				}
			} else if problem := in.inspect(m); problem != "" {
				return fmt.Sprintf("%.300q %s", m.text, problem)
			}
			if len(in.targets)+len(in.contexts) > maxPaths {
				return tooManyPaths()
			}
		}
	}
	if problem := in.trees(); problem != "" {
		return problem
	}
	return in.sizes()
}

func tooManyPaths() string {
	return fmt.Sprintf("it names more than %d paths. Split it into smaller calls", maxPaths)
}

// paths returns the local files that the call names, each once.
func (in *inspection) paths() (paths []string) {
	if !in.server.jailed {
		return nil
	}
	seen := map[string]bool{}
	for _, t := range append(in.targets, in.contexts...) {
		if !seen[t.Path] {
			seen[t.Path], paths = true, append(paths, filepath.FromSlash(t.Path))
		}
	}
	return paths
}

// inspect judges every spelling of a mention, and keeps its likeliest place.
func (in *inspection) inspect(m mention) string {
	names, explicit := spellings(m.text, in.windows)
	// depth is how much of an absolute path must exist for it to count as
	// local: "/api/users" is no file here, nor "/lib/a.rb" in a repository.
	// A repository that the call gives as a folder here is not remote after all.
	depth := 0
	if in.server.remote || in.remote && !explicit && !m.role.local && len(in.starts) == 0 {
		depth = 2
	} else if m.role.kind != isPath && !explicit {
		depth = 1
	}
	in.elsewhere = m.role.hosted && len(in.starts) == 0 && strings.HasPrefix(m.text, "/") && !strings.Contains(m.text, "..")
	var first *localfs.Place
	for _, name := range names {
		place, problem := in.spelling(name, depth)
		if problem != "" {
			return problem
		}
		first = cmp.Or(first, place)
	}
	if first == nil || in.elsewhere {
		return ""
	}
	t := target{*first, m}
	if m.role.base && t.Mode.IsDir() {
		in.starts = append(in.starts, t.Path)
	}
	if m.role.context && t.Mode.IsDir() {
		in.contexts = append(in.contexts, t)
	} else {
		in.targets = append(in.targets, t)
	}
	return ""
}

// spelling judges one spelling. The place is nil if it is no local path.
func (in *inspection) spelling(name string, depth int) (*localfs.Place, string) {
	switch {
	case in.windows && (strings.HasPrefix(name, "//") || strings.HasPrefix(name, "/??/")) && !in.knownShare(name),
		!in.windows && windowsRooted(name):
		return nil, in.unreachable(name, depth)
	case in.windows && hasDrive(name) && !windowsRooted(name):
		if depth > 0 {
			return nil, ""
		}
		return nil, "starts at a drive's current folder, which spine cannot know. Give an absolute path"
	case strings.HasPrefix(name, "//") || windowsRooted(name) || strings.HasPrefix(name, "/") && !in.windows:
		return in.absolute(name, depth)
	case strings.HasPrefix(name, "/"):
		return in.driveless(name, depth)
	case name == "" && (depth > 0 || len(in.serverFolders()) == 1): // an option that was left empty
	case depth == 0 || climbs(name) || depth == 1 && strings.HasPrefix(name, "./"):
		return in.relative(name)
	}
	return nil, ""
}

// climbs reports whether a relative path leaves the folder that it starts from.
func climbs(name string) bool {
	return strings.Contains(name, "..") && localfs.Within(path.Clean(name), "..")
}

func (in *inspection) serverFolders() []string {
	if in.folders == nil {
		in.folders = in.server.folders(in.Stage.roots(in.server.name))
	}
	return in.folders
}

// relative judges a path from the folder that the server most likely starts
// at, and from its other folders as far as the disk suggests that they are meant.
func (in *inspection) relative(name string) (*localfs.Place, string) {
	folders := slices.Concat(in.starts, in.serverFolders())
	chosen := 0
	if len(in.starts) == 0 {
		chosen = likeliest(folders, name)
	}
	explain := func(start, problem string) string {
		return fmt.Sprintf("(taken from %s; if another place is meant, give an absolute path, or ask the user to set the server's cwd) %s", start, problem)
	}
	place, problem := in.absolute(folders[chosen]+"/"+name, 0)
	if problem != "" && (in.server.jailed || place == nil || place.Exists()) {
		return nil, explain(folders[chosen], problem)
	}
	for _, start := range folders {
		if start == folders[chosen] || !strings.Contains(name, "..") && !exists(path.Dir(start+"/"+name)) {
			continue
		}
		other, problem := in.absolute(start+"/"+name, 0)
		if other == nil {
			continue
		}
		creatable := in.call.Tool.Effect != call.Read && other.Missing == 1
		switch {
		case problem != "" && other.Exists() && (!place.Exists() || !strings.HasPrefix(problem, outsideProblem)),
			problem == ownProblem && creatable && in.server.jailed:
			return nil, explain(start, problem)
		case other.Exists() && !place.Exists() && in.call.Tool.Effect == call.Read:
			place = other
		}
	}
	return place, ""
}

// absolute judges a path both as the system follows it and as it reads once
// ".." is taken out first, which is what Node and Go servers do.
func (in *inspection) absolute(name string, depth int) (first *localfs.Place, problem string) {
	clean := filepath.ToSlash(filepath.Clean(name))
	readings := []string{clean}
	if strings.Contains(name, "..") {
		readings = append(readings, name)
	}
	for _, reading := range readings {
		if !startsHere(reading, depth) {
			continue
		}
		if flaw := malformed(reading); flaw != "" {
			return nil, flaw
		}
		for _, equivalents := range []bool{true, false} {
			place, err := in.resolve(reading, equivalents)
			if err != nil {
				return nil, "leads nowhere: " + err.Error()
			}
			first = cmp.Or(first, &place)
			if problem == "" {
				problem = in.judge(clean, place)
			}
			if !place.Respelt {
				break
			}
		}
	}
	return first, problem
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

func malformed(name string) string {
	switch {
	case len(name) > maxLength || strings.Count(name, "/") > maxNames:
		return "is too long for a path"
	case strings.Contains(name, "\x00"):
		return "has a NUL character in it, which no path has"
	}
	return ""
}

func (in *inspection) resolve(name string, equivalents bool) (localfs.Place, error) {
	return localfs.Resolver{Equivalents: equivalents, ShortNames: in.windows}.Resolve(name)
}

// judge checks a place, and each name by which it was reached.
func (in *inspection) judge(written string, place localfs.Place) string {
	// Samba and WSL read names as Windows does, so that form counts everywhere.
	names := append([]string{place.Path, written, windowsForm(written)}, place.Via...)
	for _, name := range slices.Compact(names) {
		if problem := in.protected(name, place.Mode.IsDir()); problem == ownProblem || problem != "" && in.server.jailed {
			return problem
		}
	}
	if !in.server.jailed || in.elsewhere {
		return ""
	}
	return in.outside(place.Path)
}
