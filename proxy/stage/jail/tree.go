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
	"spine/proxy/wire"
)

// maxEntries is how much of a folder is searched before the jail gives up, and refuses.
const maxEntries = 500_000

// trees checks the folders that a call moves, copies or removes: nothing
// protected may be inside, and nothing inside may land on a protected name.
func (in *inspection) trees() string {
	if in.call.Tool.Effect == call.Read {
		return ""
	}
	var sources, destinations []target
	for _, t := range in.targets {
		if t.role.destination {
			destinations = append(destinations, t)
		} else {
			sources = append(sources, t)
		}
	}
	switch {
	case !in.wholeTrees && (!in.aboutFiles || len(destinations) == 0):
		return ""
	case len(sources) == 0 && in.call.Tool.Effect == call.Destructive && in.wholeTrees: // delete(target)
		sources, destinations = destinations, nil
	}
	for _, source := range sources {
		if problem := in.tree(source, destinations); problem != "" {
			return fmt.Sprintf("%.300q %s", source.text, problem)
		}
	}
	return ""
}

func (in *inspection) tree(source target, destinations []target) (problem string) {
	folded := localfs.Fold(source.Path)
	if slices.ContainsFunc(in.own, func(own localfs.Folded) bool { return localfs.Within(own, folded) }) {
		return "holds spine's own files, which no tool may touch"
	}
	if !in.server.jailed {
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
			problem = in.entry(name, strings.TrimPrefix(name, source.Path), entry, landings)
		}
		if problem != "" {
			return fs.SkipAll
		}
		return nil
	})
	return problem
}

func (in *inspection) entry(name, inside string, entry fs.DirEntry, landings []string) string {
	problem := in.protected(name, entry.IsDir())
	if problem == "" && entry.Type()&fs.ModeSymlink != 0 { // a copy may follow it
		place, _ := in.resolve(name, false)
		problem = in.protected(place.Path, place.Mode.IsDir())
	}
	if problem != "" {
		return fmt.Sprintf("holds %q, which %s", name, problem)
	}
	for _, landing := range landings {
		if problem := in.protected(landing+inside, entry.IsDir()); problem != "" {
			return fmt.Sprintf("would become %q, which %s", landing+inside, problem)
		}
	}
	return ""
}

// sizes applies max_file_size to the files that a call names and the text that it writes.
func (in *inspection) sizes() string {
	if in.maxSize == 0 || in.shallow || !in.server.jailed || len(in.targets) == 0 {
		return ""
	}
	for _, t := range in.targets {
		if t.Mode.IsRegular() && t.Size > in.maxSize {
			return fmt.Sprintf("%.300q has %d bytes, and max_file_size is %d. Only the user can raise that, in spine.toml", t.text, t.Size, in.maxSize)
		}
	}
	if args := in.call.Args; in.call.Tool.Effect != call.Read && int64(len(args)) > in.maxSize {
		for s := range wire.Strings(args) {
			if size := len(wire.Text(args[s.Start:s.End])); int64(size) > in.maxSize && s.Key != nil && in.role(s.Key).kind != isPath {
				return fmt.Sprintf("it writes %d bytes, and max_file_size is %d. Write less, or ask the user to raise that in spine.toml", size, in.maxSize)
			}
		}
	}
	return ""
}
