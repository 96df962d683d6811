package jail

import (
	"fmt"
	"slices"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// judge returns what is wrong with the paths of a call, or "". Of a server that
// is not jailed, only spine's own files are refused.
func (b *bounds) judge(c *call.Call, jailed bool) string {
	reach := &c.Access.Reach
	for _, candidate := range reach.Candidates {
		switch problem := b.candidate(candidate, jailed); {
		case problem == "":
		case candidate.Operand:
			return fmt.Sprintf("it opens %.300q, which %s", candidate.Text, problem)
		case candidate.From != "":
			return fmt.Sprintf("%.300q (taken from %s; if another place is meant, give an absolute path, or ask the user to set the server's cwd) %s",
				candidate.Text, candidate.From, problem)
		default:
			return fmt.Sprintf("%.300q %s", candidate.Text, problem)
		}
	}
	if reach.Problem != "" {
		return reach.Problem
	}
	for _, source := range reach.Trees {
		if problem := b.tree(source, reach.Landings, jailed); problem != "" {
			return fmt.Sprintf("%.300q %s", source.Text, problem)
		}
	}
	return b.sizes(c)
}

// candidate checks a place, and each name by which it was reached. The less
// likely it is meant, the less is refused.
func (b *bounds) candidate(c call.Candidate, jailed bool) string {
	for _, name := range c.Aliases {
		problem := b.protected(name, c.Mode.IsDir())
		if problem == ownProblem || problem != "" && jailed && c.Likelihood >= call.Possible {
			return problem
		}
	}
	if jailed && c.Likelihood == call.Likely {
		return b.outside(c.Path)
	}
	return ""
}

// sizes applies max_file_size to the files that a call opens and the text that it writes.
func (b *bounds) sizes(c *call.Call) string {
	files := c.Access.Files
	if b.maxSize == 0 || slices.ContainsFunc(files, func(file call.File) bool { return file.MovedTo != "" }) {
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
