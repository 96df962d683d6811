package jail

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// maxEntries is how much of a folder is searched before the jail gives up, and refuses.
const maxEntries = 500_000

// tree checks a folder that a call moves, copies or removes: nothing protected
// may be inside, and nothing inside may land on a protected name.
func (b *bounds) tree(source call.Candidate, destinations []call.Candidate, jailed bool) (problem string) {
	folded := localfs.Fold(source.Path)
	if slices.ContainsFunc(b.own, func(own localfs.Folded) bool { return localfs.Within(own, folded) }) {
		return "holds spine's own files, which no tool may touch"
	}
	if !jailed {
		return ""
	}
	var landings []string
	for _, destination := range destinations {
		landings = append(landings, destination.Path)
		if destination.Mode.IsDir() {
			landings = append(landings, path.Join(destination.Path, path.Base(source.Path)))
		}
	}
	entries := 0
	// What cannot be listed here cannot be read by the server either.
	_ = filepath.WalkDir(source.Path, func(name string, entry fs.DirEntry, err error) error {
		entries++
		if entries > maxEntries {
			problem = fmt.Sprintf("holds more than %d entries, too many to check for protected files. Work on smaller folders", maxEntries)
		} else if err == nil {
			name = filepath.ToSlash(name)
			problem = b.entry(name, strings.TrimPrefix(name, source.Path), entry, landings)
		}
		if problem != "" {
			return fs.SkipAll
		}
		return nil
	})
	return problem
}

func (b *bounds) entry(name, inside string, entry fs.DirEntry, landings []string) string {
	problem := b.protected(name, entry.IsDir())
	if problem == "" && entry.Type()&fs.ModeSymlink != 0 { // a copy may follow it
		place, _ := localfs.Resolver{ShortNames: filepath.Separator == '\\'}.Resolve(name)
		problem = b.protected(place.Path, place.Mode.IsDir())
	}
	if problem != "" {
		return fmt.Sprintf("holds %q, which %s", name, problem)
	}
	for _, landing := range landings {
		if problem := b.protected(landing+inside, entry.IsDir()); problem != "" {
			return fmt.Sprintf("would become %q, which %s", landing+inside, problem)
		}
	}
	return ""
}
