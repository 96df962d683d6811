package jail

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// maxSearched bounds the entries that are looked at for the searches of one command.
const maxSearched = 20_000

// unfilterable refuses a search that would print a protected file into another file, into a
// stream, or where the client lets no hook withhold that once a later command has failed.
func (b *bounds) unfilterable(c *call.Call) violation {
	left := maxSearched
	for _, search := range c.Access.Searches {
		problem := "if a later command fails. Run the search as a command of its own"
		switch {
		case search.Saved:
			problem = "from a file. Leave it out with --exclude, or let the search print its result"
		case c.Access.Streams:
			problem = "from a stream. Leave it out with --exclude, or run the search as a plain command"
		case c.Phase != call.Before || c.Session.Program.Hooks.Final == "":
			continue
		}
		for _, folder := range expandGlobs(search.Folders) {
			if file := b.protectedMatch(search, localfs.Real(folder), &left); file != "" {
				return violation{message: fmt.Sprintf("its search would print lines of %q, which is protected, and spine cannot withhold those %s", file, problem)}
			}
		}
	}
	return violation{}
}

// expandGlobs keeps a pattern that matches nothing, as a shell does.
func expandGlobs(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		hidden := func(match string) bool { return filepath.Base(match)[0] == '.' && path.Base(pattern)[0] != '.' }
		if matches == nil {
			paths = append(paths, pattern)
		}
		paths = append(paths, slices.DeleteFunc(matches, hidden)...)
	}
	return paths
}

// protectedMatch returns a protected file under a folder of which search prints something, or "".
func (b *bounds) protectedMatch(search call.Search, folder string, left *int) (file string) {
	pattern, unreadable := regexp.Compile("(?m)" + search.Pattern)
	_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error { // grep cannot list it either
		*left--
		switch {
		case err != nil:
			return nil
		case *left < 0:
			return fs.SkipAll
		case entry.IsDir() && (call.Among(entry.Name(), " .git node_modules site-packages ") || matchesAny(search.ExcludeFolders, entry.Name())):
			return fs.SkipDir
		}
		name = filepath.ToSlash(name)
		if !entry.Type().IsRegular() || !includes(search, entry.Name()) || b.protected(name, false) == "" {
			return nil
		}
		if content, _ := localfs.Head(name, maxJudged); unreadable != nil || pattern.Match(content) {
			file = name
			return fs.SkipAll
		}
		return nil
	})
	return file
}

func includes(search call.Search, name string) bool {
	return (search.Include == nil || matchesAny(search.Include, name)) && !matchesAny(search.Exclude, name)
}

func matchesAny(globs []string, name string) bool {
	return localfs.Files(globs...).Match(localfs.Fold("/"+name)) != ""
}
