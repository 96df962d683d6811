package setup

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The decisions of a client's permission rules.
const (
	allow = "allow"
	ask   = "ask"
	deny  = "deny"
)

// list is a list of strings in a client's JSON file.
type list struct {
	Path string   `json:"-"`
	Keys []string `json:"keys"`
}

// permission is one of a client's rules, which may name the tools of a server.
type permission struct {
	rule     string // in the client's words, such as mcp__git__git_commit
	decision string
	project  string // the folder that it is for; empty for all
	list     *list  // where the same rule goes for spine's names; nil if there is no such place
}

func (in *installation) permit(rules []string, decision, folder string, into *list) {
	for _, rule := range rules {
		in.permissions = append(in.permissions, permission{rule, decision, folder, into})
	}
}

// safeName spells a server or a tool as the clients' rules do.
func safeName(name string) string {
	return regexp.MustCompile(`[^A-Za-z0-9_-]`).ReplaceAllString(name, "_")
}

// allowOnly applies a list of the only servers that may start.
func (in *installation) allowOnly(allowed []string, folder, where string) {
	in.switchOffNamed(func(name string) bool { return !slices.Contains(allowed, name) }, folder)
	if slices.Contains(allowed, entryName) {
		return
	}
	refusal := fmt.Errorf("%s would not start spine: add %q to %s", in.Title, entryName, where)
	if folder == "" {
		in.refusal = refusal
	}
	for _, s := range in.servers {
		if slices.Contains(allowed, s.name) && (s.project == "" || s.project == folder) {
			s.stays = refusal.Error()
		}
	}
}

// staysIfNamedIn is for permission rules that setup does not translate: a server
// that they name stays where they apply. They are under keys, in the client's
// files and in others, of which relative ones are a project's.
func staysIfNamedIn(keys []string, others ...string) func(*installation) error {
	return func(in *installation) error {
		paths := []string{in.Path}
		for _, name := range slices.Concat(in.projectFiles, others) {
			if filepath.IsAbs(name) {
				paths = append(paths, name)
				continue
			}
			for _, folder := range in.folders {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
		for _, path := range paths {
			document, _ := readDocument(in.format, path) // nor can the client read it
			for _, s := range in.servers {
				if slices.ContainsFunc(keys, func(key string) bool { return mentions(document[key], s.name) }) {
					s.stays = "the permissions in " + path + " name it, and spine cannot carry those over"
				}
			}
		}
		return nil
	}
}

// mentions reports whether a key or a rule within node has name as a word of its
// own. Prose, such as a prompt, does not count.
func mentions(node any, name string) bool {
	switch node := node.(type) {
	case string:
		word := `(^|[(:|^])` + regexp.QuoteMeta(name) + `($|[_:*.|)])`
		return !strings.Contains(node, " ") && strings.Contains(node, name) && regexp.MustCompile(word).MatchString(node)
	case []any:
		return slices.ContainsFunc(node, func(item any) bool { return mentions(item, name) })
	case map[string]any:
		for key, item := range node {
			if mentions(key, name) || mentions(item, name) {
				return true
			}
		}
	}
	return false
}
