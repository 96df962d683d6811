// Package changes keeps what calls do to local files, and puts it back. The
// list is a SQLite file of its own, and each content an encrypted file beside
// it. Nothing of it enters the trail's store, which may be a team's.
//
// A Store is safe for concurrent use, and any number of processes may share one.
package changes

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"spine/store/event"
)

// ID names a change. Later changes have higher ones.
type ID int64

func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// MarshalText makes id a string in JSON.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads an id, also as "#42".
func (id *ID) UnmarshalText(text []byte) error {
	number, err := strconv.ParseInt(strings.TrimPrefix(string(text), "#"), 10, 64)
	*id = ID(number)
	return err
}

// Change is what one call, or one undo, did. Its texts come from outside: show
// them as text only.
type Change struct {
	ID      ID        `json:"id"`
	Time    time.Time `json:"time"`
	Project string    `json:"project"`
	Session string    `json:"session_id"`
	Client  string    `json:"client"`
	User    string    `json:"user,omitempty"`
	Call    string    `json:"call_id,omitempty"`
	Server  string    `json:"server_name"`
	Tool    string    `json:"tool_name"`
	Effect  string    `json:"effect,omitempty"`

	Paths   []string `json:"paths"` // a folder stands for all that changed in it
	Added   int      `json:"lines_added"`
	Removed int      `json:"lines_removed"`

	Status      Status `json:"status"`
	NotUndoable string `json:"not_undoable,omitempty"` // what could not be kept, and why
	Arguments   string `json:"arguments,omitempty"`    // a masked excerpt, where Paths does not tell all
	Undoes      []ID   `json:"undoes,omitempty"`
	UndoneBy    ID     `json:"undone_by,omitempty"`
}

// Status says whether a change can be undone.
type Status string

// The values of Change.Status.
const (
	Undoable    Status = "undoable"
	Partial     Status = "partly undoable"
	NotUndoable Status = "not undoable"
	Unfinished  Status = "unfinished" // it still runs, or its end was not seen
	Undone      Status = "undone"

	shelved Status = "shelved" // its call seems not to have run, so nobody is shown it
)

// CanUndo reports whether anything of c is left to put back.
func (c *Change) CanUndo() bool { return c.Status != NotUndoable && c.Status != Undone }

// row is c as the filter language sees it.
func (c *Change) row() event.Event {
	return event.Event{
		Time: c.Time, Project: c.Project, Session: c.Session, Client: c.Client, User: c.User, Call: c.Call,
		Server: c.Server, Tool: c.Tool, Effect: c.Effect, Outcome: string(c.Status),
		Arguments: c.Arguments, Message: strings.Join(c.Paths, "\n"),
	}
}

// entry is one path, before and after a change.
type entry struct {
	Path   rawPath `json:"path"`
	Before state   `json:"before,omitzero"`
	After  state   `json:"after,omitzero"`
}

// kind is what stands at a path.
type kind string

const (
	absent  kind = ""
	file    kind = "file"
	folder  kind = "folder"
	symlink kind = "link"
	unknown kind = "unknown" // a device or a pipe, or what could not be read
)

// state is all that an undo needs of one path.
type state struct {
	Kind    kind        `json:"kind,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Size    int64       `json:"size,omitempty"`
	Content string      `json:"content,omitempty"` // the name of its blob; of an unknown, its time and size
	Target  rawPath     `json:"target,omitempty"`
	inode
}

// inode is a file's identity and owner. Windows has no such owner.
type inode struct {
	Number uint64 `json:"inode,omitempty"`
	Links  uint64 `json:"links,omitempty"`
	UID    int    `json:"uid,omitempty"`
	GID    int    `json:"gid,omitempty"`
}

func (s state) same(other state) bool {
	return s.Kind == other.Kind && s.Mode == other.Mode && s.Content == other.Content && s.Target == other.Target
}

// rawPath is a path that JSON keeps whole, although it need not be UTF-8.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *rawPath) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(string(text))
	*p = rawPath(path)
	return err
}

// NoteOf is what a call's row in the trail says of its change.
func NoteOf(c *Change) string { return "change " + c.ID.String() + ", " + string(c.Status) }

// Of returns the change that a call's row names, or zero.
func Of(e *event.Event) (id ID) {
	for _, note := range e.Notes {
		if note.Guard == "changes" {
			_, _ = fmt.Sscanf(note.Message, "change %d", &id) // other notes name none
		}
	}
	return id
}
