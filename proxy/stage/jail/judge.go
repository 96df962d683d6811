package jail

import (
	"fmt"
	"path/filepath"
	"slices"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/wire"
)

// violation is what is wrong with a call, and the narrowest grant that would allow it, if any.
type violation struct {
	message string
	grant   configs.Grant
	key     string // of the setting behind it, unless that is built in
}

// exception returns the violation of a path that protected has a problem with.
func (b *bounds) exception(message, problem, path string) violation {
	if problem == ownProblem {
		return violation{message: message}
	}
	v := violation{message: message, grant: configs.Grant{Kind: configs.GrantPath, Value: filepath.FromSlash(path)}}
	if b.configured.Match(localfs.Fold(path)) != "" {
		v.key = "security.path.denied_patterns"
	}
	return v
}

// judge returns what is wrong with the paths of a call, or the zero value. Of a
// server that is not jailed, only spine's own files are refused.
func (b *bounds) judge(c *call.Call, jailed bool) violation {
	reach := &c.Access.Reach
	for _, candidate := range reach.Candidates {
		if v := b.candidate(candidate, jailed, c.Effect() != call.Read); v.message != "" && !b.readsOwnSettings(c, candidate) {
			v.message = describe(candidate) + " " + v.message
			return v
		}
	}
	if reach.Problem != "" {
		return violation{message: reach.Problem}
	}
	moves := slices.ContainsFunc(c.Access.Files, func(file call.File) bool { return file.MovedTo != "" })
	for _, source := range reach.Trees {
		if v := b.tree(source, reach.Landings, jailed, moves); v.message != "" {
			v.message = fmt.Sprintf("%.300q %s", source.Text, v.message)
			return v
		}
	}
	if moves {
		return violation{}
	}
	return violation{message: b.sizes(c), key: "security.path.max_file_size"}
}

func describe(c call.Candidate) string {
	switch {
	case c.Operand:
		return fmt.Sprintf("it opens %.300q, which", c.Text)
	case c.From != "":
		return fmt.Sprintf("%.300q (taken from %s; if another place is meant, give an absolute path, or ask the user to set the server's cwd)", c.Text, c.From)
	}
	return fmt.Sprintf("%.300q", c.Text)
}

// candidate checks a place, and each name by which it was reached. The less
// likely it is meant, the less is refused.
func (b *bounds) candidate(c call.Candidate, jailed, writes bool) violation {
	for _, name := range c.Aliases {
		problem := b.protected(name, c.Mode.IsDir())
		if problem == ownProblem || problem != "" && jailed && c.Likelihood >= call.Possible && (!writes || !b.isNewCode(name)) {
			return b.exception(problem, problem, name)
		}
	}
	if !jailed || c.Likelihood != call.Likely {
		return violation{}
	}
	problem := b.outside(c.Path)
	if problem == "" {
		return violation{}
	}
	grant := configs.Grant{Kind: configs.GrantRoot, Value: localfs.NearestFolder(filepath.FromSlash(c.Path))}
	return violation{problem, grant, "security.path.allowed_roots"}
}

// sizes applies max_file_size to the files that a call opens and the text that it writes.
func (b *bounds) sizes(c *call.Call) string {
	files := c.Access.Files
	if b.maxSize == 0 {
		return ""
	}
	opens := false
	for _, file := range files {
		if file.Operand || file.Op == call.OpStat || file.Op == call.OpRemove || file.Mode.IsDir() && file.Op == call.OpEdit {
			continue
		}
		opens = true
		if file.Mode.IsRegular() && file.Size > b.maxSize {
			return fmt.Sprintf("%.300q has %d bytes, and max_file_size is %d. Only the user can raise that, in spine.toml", file.Path, file.Size, b.maxSize)
		}
	}
	if !opens || c.Tool.Effect == call.Read || int64(len(c.Args)) <= b.maxSize {
		return ""
	}
	for s := range wire.Strings(c.Args) {
		text := wire.Text(c.Args[s.Start:s.End])
		isPath := func(candidate call.Candidate) bool { return candidate.Text == text }
		if int64(len(text)) > b.maxSize && s.Key != nil && !slices.ContainsFunc(c.Access.Reach.Candidates, isPath) {
			return fmt.Sprintf("it writes %d bytes, and max_file_size is %d. Write less, or ask the user to raise that in spine.toml", len(text), b.maxSize)
		}
	}
	return ""
}
