package views

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"spine/store/changes"
	"spine/themes"
	"spine/views/widget"
)

// ChangeStatus says in a word whether a change can be undone.
func ChangeStatus(c *changes.Change) widget.Line {
	role := themes.Warn
	switch c.Status {
	case changes.Undoable:
		role = themes.Good
	case changes.Undone, changes.NotUndoable:
		role = themes.Muted
	}
	return widget.Text(role, string(c.Status))
}

// ChangedLines counts the lines that a change added and removed.
func ChangedLines(c *changes.Change) widget.Line {
	if c.Added+c.Removed == 0 {
		return nil
	}
	return widget.Text(themes.Good, fmt.Sprint("+", c.Added)).Add(themes.Bad, fmt.Sprint(" -", c.Removed))
}

// ChangedPaths names the first files of a change, from its project's folder.
func ChangedPaths(c *changes.Change) string {
	var names []string
	for _, path := range c.Paths[:min(len(c.Paths), 8)] {
		names = append(names, inProject(c, path))
	}
	return strings.Join(names, ", ")
}

func inProject(c *changes.Change, path string) string {
	if rest, ok := strings.CutPrefix(path, c.Project+string(filepath.Separator)); ok && c.Project != "" {
		return rest
	}
	return Tilde(path)
}

// DescribeChange returns all about a change but its files.
func DescribeChange(c *changes.Change) widget.Block {
	return widget.Stack(changeHeadline(c), changeFacts(c))
}

func changeHeadline(c *changes.Change) widget.Block {
	status := ChangeStatus(c)
	switch {
	case c.Status == changes.Undone:
		status = status.Add(themes.Muted, " by change "+c.UndoneBy.String())
	case c.Status == changes.Unfinished:
		status = status.Add(themes.Muted, ": it still runs, or its end was not seen. Below is how the files differ now.")
	case c.NotUndoable != "":
		status = status.Add(themes.Plain, ": "+c.NotUndoable)
	}
	tool := toolName(c.Server, c.Tool)
	if c.Undoes != nil {
		tool = plain("undo of " + changes.Names(c.Undoes))
	}
	return widget.Stack(fact("Change", plain(c.ID.String()+" · ").Join(tool)), fact("Status", status))
}

func changeFacts(c *changes.Change) widget.Block {
	client := plain(dotted(sessionName(c.Client, c.Project), c.User))
	if c.Undoes == nil {
		client = client.Add(themes.Muted, " session:"+c.Session)
	}
	return widget.Stack(fact("Time", plain(c.Time.Local().Format(time.DateTime))),
		fact("Project", plain(Tilde(c.Project))), fact("Client", client), fact("Call", plain(c.Arguments)))
}

// maxShownFiles bounds the files in the detail of a change; spine changes ID shows all.
const maxShownFiles = 500

func describeFiles(c *changes.Change, files []changes.FileDiff) (text widget.Block) {
	for _, file := range files[:min(len(files), maxShownFiles)] {
		text = append(text, nil, heading(inProject(c, file.Path)).Add(themes.Muted, aside(file.Summary)))
		text = append(text, widget.CodeDiff(file.Path, file.Diff)...)
	}
	if more := len(files) - maxShownFiles; more > 0 {
		text = append(text, nil, muted(fmt.Sprintf("%s more; spine changes %s shows all.", widget.Number(more), c.ID)))
	}
	return text
}
