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

// unfilterable refuses a search that would print a protected file, where the client
// lets no hook withhold that once a later command has failed.
func (b *bounds) unfilterable(c *call.Call) violation {
	if c.Phase != call.Before || c.Session.Program.Hooks.Final == "" {
		return violation{}
	}
	left := maxSearched
	for _, search := range c.Access.Searches {
		for _, folder := range search.Folders {
			if file := b.protectedMatch(search, localfs.Real(folder), &left); file != "" {
				return violation{message: fmt.Sprintf("its search would print lines of %q, which is protected, and spine cannot withhold "+
					"those if a later command fails. Run the search as a command of its own", file)}
			}
		}
	}
	return violation{}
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
		case entry.IsDir() && call.Among(entry.Name(), " .git node_modules site-packages "):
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
	matches := func(glob string) bool {
		matched, _ := path.Match(glob, name) // a bad one matches nothing
		return matched
	}
	return (search.Include == nil || slices.ContainsFunc(search.Include, matches)) && !slices.ContainsFunc(search.Exclude, matches)
}
