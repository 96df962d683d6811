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
// may be inside, and nothing inside may land on a protected name. A move may
// take along a key or a certificate that stays as protected as it was.
func (b *bounds) tree(source call.Candidate, destinations []call.Candidate, jailed, moves bool) (v violation) {
	folded := localfs.Fold(source.Path)
	if slices.ContainsFunc(b.own, func(own localfs.Folded) bool { return localfs.Within(own, folded) }) {
		return violation{message: "holds spine's own files, which no tool may touch"}
	}
	if !jailed {
		return v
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
			v.message = fmt.Sprintf("holds more than %d entries, too many to check for protected files. Work on smaller folders", maxEntries)
		} else if err == nil {
			name = filepath.ToSlash(name)
			v = b.entry(name, strings.TrimPrefix(name, source.Path), entry, landings, moves)
		}
		if v.message != "" {
			return fs.SkipAll
		}
		return nil
	})
	return v
}

func (b *bounds) entry(name, inside string, entry fs.DirEntry, landings []string, moves bool) violation {
	if moves && inside != "" && !slices.ContainsFunc(landings, func(landing string) bool { return !b.keepsVerdict(name, landing+inside) }) {
		return violation{}
	}
	target := name
	problem := b.protected(name, entry.IsDir())
	if problem == "" && entry.Type()&fs.ModeSymlink != 0 { // a copy may follow it
		place, _ := localfs.Resolver{ShortNames: filepath.Separator == '\\'}.Resolve(name)
		target, problem = place.Path, b.protected(place.Path, place.Mode.IsDir())
	}
	if problem != "" {
		return b.exception(fmt.Sprintf("holds %q, which %s", name, problem), problem, target)
	}
	for _, landing := range landings {
		if problem := b.protected(landing+inside, entry.IsDir()); problem != "" {
			return b.exception(fmt.Sprintf("would become %q, which %s", landing+inside, problem), problem, landing+inside)
		}
	}
	return violation{}
}

// keepsVerdict reports whether a key's file is protected by its name alone, and
// would be just so at a new place, where it replaces nothing.
func (b *bounds) keepsVerdict(from, to string) bool {
	old, moved := localfs.Fold(from), localfs.Fold(to)
	_, replaces := localfs.StampOf(to)
	return b.maybeKeys.Match(old) != "" && b.denied.Match(old) == "" && b.denied.Match(moved) == "" &&
		b.allowed.Match(moved) == "" && !localfs.WithinAny(moved, b.own) && !replaces
}
