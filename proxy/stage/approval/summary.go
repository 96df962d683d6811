package approval

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/wire"
)

const (
	// summaryWidth is about how long a summary gets, so that a terminal shows it whole.
	summaryWidth = 100
	// excerptWidth is how much of one argument it quotes.
	excerptWidth = 60
)

// summarize says in one line what c will do to what. shown holds its masked arguments.
func summarize(c *call.Call, shown []byte) string {
	changes := slices.DeleteFunc(slices.Clone(c.Access.Files), func(f call.File) bool { return !f.Op.Changes() })
	if len(changes) == 0 || c.Access.Opaque || slices.ContainsFunc(changes, func(f call.File) bool { return f.Operand }) {
		return describeCall(c, shown)
	}
	slices.SortStableFunc(changes, func(a, b call.File) int { return cmp.Compare(b.Op, a.Op) }) // the gravest first
	first, others := changes[0], changes[1:]
	verb := map[call.Op]string{call.OpCreate: "Create", call.OpEdit: "Edit", call.OpOverwrite: "Overwrite", call.OpRemove: "Delete"}[first.Op]
	summary := verb + " " + nameIn(c.Session, first.Path)
	if first.Mode.IsDir() {
		summary += string(filepath.Separator)
	}
	if first.MovedTo != "" {
		summary = fmt.Sprintf("Move %s to %s", nameIn(c.Session, first.Path), nameIn(c.Session, first.MovedTo))
		if slices.ContainsFunc(others, func(f call.File) bool { return f.Path == first.MovedTo && f.Op == call.OpOverwrite }) {
			summary += ", overwriting it"
		}
	}
	paths := map[string]bool{}
	for _, other := range others {
		if other.Path != first.Path && other.Path != first.MovedTo {
			paths[other.Path] = true
		}
	}
	switch {
	case len(paths) > 0:
		return fmt.Sprintf("%s, and change %d more", summary, len(paths))
	case first.Op == call.OpCreate || first.Op == call.OpOverwrite:
		return summary + lineCount(c)
	}
	return summary
}

// nameIn writes a path from the session's working tree, if it is inside.
func nameIn(s *call.Session, path string) string {
	if relative, err := filepath.Rel(s.Scope.Project.Checkout, path); err == nil && filepath.IsLocal(relative) && relative != "." {
		return relative
	}
	return path
}

// lineCount says how many lines c writes, if it has the content as text.
func lineCount(c *call.Call) string {
	content, found := access.Content(c)
	lines := bytes.Count(bytes.TrimSuffix(content, []byte("\n")), []byte("\n")) + 1
	switch {
	case !found:
		return ""
	case len(content) == 0:
		return " (empty)"
	case lines == 1:
		return " (1 line)"
	}
	return fmt.Sprintf(" (%d lines)", lines)
}

// describeCall names the tool and what fits of its arguments. Short ones come
// first, since they say where a call goes, and long ones only what it carries.
func describeCall(c *call.Call, shown []byte) string {
	var short, long []string
	for key, value := range wire.Members(shown) {
		if len(key)+len(value) <= excerptWidth {
			short = append(short, key+": "+string(value))
		} else {
			text := key + ": " + string(value[:min(len(value), excerptWidth)])
			long = append(long, strings.ToValidUTF8(text[:excerptWidth], "")+"…")
		}
	}
	summary, separator := fmt.Sprintf("Run %s on %s", c.Tool.Name, c.Tool.Server), " with "
	for i, argument := range append(short, long...) {
		if i > 0 && len(summary)+len(argument) > summaryWidth {
			return summary + ", …"
		}
		summary, separator = summary+separator+argument, ", "
	}
	return summary
}
