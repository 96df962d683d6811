package access

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/wire"
)

// syntax is the language of a value that the server runs.
type syntax uint8

const (
	shell syntax = iota + 1
	sql
	patch
)

// code is what a command or a query plainly does. A name that it only mentions,
// or hands to a program such as ssh or git, is no operand.
type code struct {
	finding  // empty if a query cannot be told
	operands []operand
	tooLong  bool // it has too many commands to be read
	traffic
	sideEffects sideEffects
	searches    searches
}

// operand is a word that names a file.
type operand struct {
	text     string
	op       call.Op // zero for the folder that the rest of a command runs in
	dynamic  bool    // the shell may make another name of it
	glob     bool    // by matching names
	from     string  // what is copied or moved to it
	pathspec string  // what git stages from there
}

// readCode reads a command or a query.
func (r *reader) readCode(m mention) error {
	if m.role.syntax == patch {
		return r.readPatch(m.text)
	}
	var parsed code
	if m.role.syntax == shell {
		parsed, r.Opaque = parseShell(m.text), true
	} else {
		parsed = parseSQL(m.text)
	}
	if parsed.tooLong {
		return fmt.Errorf("it has more than %d commands. Split it into smaller calls", maxPaths)
	}
	if len(parsed.operands) > maxPaths {
		return errTooManyPaths
	}
	decides := m.role.decides || m.role.syntax == r.runs
	switch {
	case !decides:
	case parsed.effect == "" && m.role.decides:
		r.found.raise(call.Destructive, "spine cannot tell what its SQL does")
	case parsed.effect == "" || m.role.syntax == shell && !r.onlyCommand(m.role.decides):
		r.found.raise(r.Effect, "%s", r.Reason)
	default:
		r.found.raise(parsed.effect, "%s", parsed.reason)
	}
	r.decided = r.decided || decides
	r.readTraffic(parsed, m.role.syntax, decides)
	if m.role.syntax == shell {
		r.readSideEffects(parsed)
		r.readSearches(parsed)
	}
	if len(parsed.operands) == 0 {
		return nil
	}
	folders := r.starts
	if len(folders) == 0 {
		folders = r.serverFolders()
	}
	visited := slices.Clone(folders) // a cd may fail, or last only for a subshell
	for _, o := range parsed.operands {
		if o.pathspec != "" {
			r.Staged = append(r.Staged, call.Pathspec{Folder: filepath.FromSlash(enter(folders[0], o.text)), Pattern: o.pathspec})
			continue
		}
		if o.op == 0 {
			folders = []string{enter(folders[0], o.text)}
			visited = append(visited[:min(len(visited), maxVisited)], folders[0])
			continue
		}
		if o.glob {
			r.readMatches(o, folders[0])
		}
		found, err := r.readOperand(o, folders)
		if err != nil {
			return fmt.Errorf("it opens %.300q, which %w", o.text, err)
		}
		if found != nil && o.from != "" && found.Mode.IsDir() {
			o.text = path.Join(o.text, path.Base(o.from))
			found.Place, _ = localfs.Resolver{}.Resolve(path.Join(found.Path, path.Base(o.from)))
		}
		if found != nil && !o.dynamic && (found.Exists() || o.op.Changes() && o.op != call.OpRemove) {
			r.addFile(*found, o.op)
		}
		if decides && o.op == call.OpOverwrite {
			taken := found != nil && found.Exists() || found != nil && slices.ContainsFunc(visited, func(dir string) bool { return exists(enter(dir, o.text)) })
			r.judgeWrite(o.text, taken, found != nil && !o.dynamic && len(visited) <= maxVisited)
		}
	}
	return nil
}

// readMatches adds the files that a wildcard stands for.
func (r *reader) readMatches(o operand, folder string) {
	pattern := enter(folder, o.text)
	matches, _ := filepath.Glob(pattern) // the shell takes a bad pattern for a name
	for _, match := range matches[:min(len(matches), maxPaths)] {
		if strings.HasPrefix(filepath.Base(match), ".") && !strings.HasPrefix(path.Base(pattern), ".") {
			continue
		}
		if found, _ := r.readOperand(operand{text: match}, nil); found != nil && o.op != call.OpOverwrite {
			r.addFile(*found, o.op)
		}
	}
}

// maxVisited is how many folders a command is followed through.
const maxVisited = 64

// onlyCommand reports whether a call gives one command and nothing that could
// change its meaning, such as more arguments, an environment or another shell.
func (r *reader) onlyCommand(profiled bool) bool {
	commands := 0
	for s := range wire.Strings(r.args) {
		if s.IsKey || s.Key == nil {
			continue
		}
		switch role := r.role(s.Key); {
		case wire.TextIs(s.Key, "shell"):
			if !call.Among(path.Base(wire.Text(r.args[s.Start:s.End])), " sh bash zsh ") {
				return false
			}
		case s.Depth > 1:
			return false
		case role.syntax == shell:
			commands++
		case !profiled && !role.base && !role.talk:
			return false
		}
	}
	return commands == 1
}

// enter returns where a name leads from a folder, or "" for a place that must
// not be looked at: a network share, or what is no path.
func enter(from, text string) string {
	name := filepath.ToSlash(expand(text))
	if !isRooted(name) && from != "" {
		name = from + "/" + name
	}
	if !isRooted(name) || strings.HasPrefix(name, "//") || malformed(name) != nil {
		return ""
	}
	return name
}

// readOperand adds the candidates for an operand, and returns the likeliest or
// nil. A relative one may be any word, so it is unlikely unless the file is there.
func (r *reader) readOperand(o operand, folders []string) (likeliest *call.Candidate, err error) {
	if r.server.remote {
		return nil, nil
	}
	as := call.Candidate{Text: o.text, Operand: true, Likelihood: call.Likely}
	keep := func(found *call.Candidate) {
		if likeliest == nil || found != nil && found.Exists() && !likeliest.Exists() {
			likeliest = found
		}
	}
	names, _ := spellings(o.text, r.Windows)
	for _, name := range names {
		if name == "" || localfs.Within(path.Clean(name), "/dev") {
			continue
		}
		if isRooted(name) {
			found, err := r.spelling(as, name, 1)
			if err != nil {
				return nil, err
			}
			keep(found)
			continue
		}
		for i, folder := range folders {
			if folder == "" {
				continue
			}
			found, _ := r.absolute(as, folder+"/"+name, 0) // what leads nowhere is no file's name
			switch {
			case len(found) == 0:
			case !exists(path.Dir(folder + "/" + name)):
				keep(&found[0])
			case !found[0].Exists():
				keep(r.add(found, call.Unlikely))
			case i > 0:
				keep(r.add(found, call.Possible))
			default:
				keep(r.add(found, call.Likely))
			}
		}
	}
	return likeliest, nil
}
