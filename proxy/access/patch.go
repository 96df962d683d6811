package access

import (
	"strings"

	"spine/proxy/call"
)

// parsePatch reads the format of Codex's apply_patch, in which a line such as
// "*** Update File: a.go" begins each file.
func parsePatch(text string) (p code) {
	p.raise(call.Write, "the patch only adds files")
	for line := range strings.Lines(text) {
		header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		verb, name, _ := strings.Cut(header, ":")
		file := operand{text: strings.TrimSpace(name)}
		switch {
		case !isHeader:
			continue
		case verb == "Add File":
			file.op = call.OpOverwrite
		case verb == "Update File":
			file.op = call.OpEdit
			p.raise(call.Destructive, "the patch edits %.200q", file.text)
		case verb == "Delete File":
			file.op = call.OpRemove
			p.raise(call.Destructive, "the patch deletes %.200q", file.text)
		case verb == "Move to" && len(p.operands) > 0:
			file.op, p.operands[len(p.operands)-1].op = call.OpOverwrite, call.OpRemove
		default:
			continue
		}
		p.operands = append(p.operands, file)
	}
	return p
}

// readPatch reads each file of a patch as a path that the call gives.
func (r *reader) readPatch(text string) error {
	parsed := parsePatch(text)
	r.found.raise(parsed.effect, "%s", parsed.reason)
	r.decided = true
	for _, file := range parsed.operands {
		if err := r.readMention(mention{file.text, role{kind: isPath, local: true, op: file.op}}); err != nil {
			return err
		}
	}
	return nil
}
