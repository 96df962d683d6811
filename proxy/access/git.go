package access

import (
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// Git reaches files in two ways that name no path as such: a pathspec stages
// all that it matches, and REVISION:PATH shows a file as it once was.

// gitVerb returns "add" or "show" for a tool that does what that git command does.
func gitVerb(words []string) string {
	if len(words) == 2 && words[0] == "git" && call.Among(words[1], " add show ") {
		return words[1]
	}
	return ""
}

// pathInRevision returns the PATH of REVISION:PATH or :STAGE:PATH.
func pathInRevision(text string) (path string, ok bool) {
	at := strings.LastIndexByte(text, ':')
	return text[at+1:], at >= 0 && at < len(text)-1 && !strings.HasPrefix(text, ":/") && !hasDrive(text)
}

// revisionMentions returns the files that the arguments of a git_show name.
func revisionMentions(args []byte) (found []mention) {
	for key, value := range wire.Members(args) {
		if path, ok := pathInRevision(wire.Text(value)); ok && call.AnyAmong(call.Words(key), " revision rev ref object commit ") {
			found = append(found, mention{path, role{kind: isPath, local: true, op: call.OpUse}})
		}
	}
	return found
}

// addStaged notes what a git_add stages.
func (r *reader) addStaged() {
	folder := slices.Concat(r.starts, r.serverFolders())[0]
	for _, t := range r.targets {
		r.Staged = append(r.Staged, call.Pathspec{Folder: filepath.FromSlash(folder), Pattern: t.Text})
	}
	if len(r.targets) == 0 {
		r.Staged = []call.Pathspec{{Folder: filepath.FromSlash(folder), Pattern: "."}}
	}
}

// runGit notes the same for a command. operands are git's own, less its options.
func (s *script) runGit(args, operands []word) {
	folder := "."
	if len(args) > 1 && args[0].text == "-C" && len(operands) > 0 {
		folder, operands = operands[0].text, operands[1:]
	}
	if len(operands) == 0 {
		return
	}
	verb, operands := operands[0].text, operands[1:]
	if verb == "add" && len(operands) == 0 && hasOption(args, "-A --all") {
		operands = []word{{text: ":/"}}
	}
	for _, named := range operands {
		path, inRevision := pathInRevision(named.text)
		switch {
		case verb == "add" && named.dynamic:
			s.operands = append(s.operands, operand{text: folder, pathspec: "."})
		case verb == "add":
			s.operands = append(s.operands, operand{text: folder, pathspec: named.text})
		case inRevision && call.Among(verb, " show cat-file "):
			s.operands = append(s.operands, operand{text: folder + "/" + path, op: call.OpUse})
		}
	}
}
