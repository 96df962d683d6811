package views

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/changes"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

const changesPage = 200

// ChangeSource is where the Changes screen reads.
type ChangeSource struct {
	Store *changes.Store
	// Mask returns what hides the secrets in a file's text.
	Mask func(*configs.Config) func(string) string
}

// Changes lists what calls have changed, beside the diff, and undoes it.
type Changes struct {
	browser[changes.ID]
	env    *Env
	source ChangeSource

	filter string
	limit  int
	list   query[[]*changes.Change]

	detail query[changeDetail]
	asked  *changes.Change // the one whose detail was last asked for
}

type changeDetail struct {
	id    changes.ID
	files widget.Block
	diff  string
}

// NewChanges returns the screen.
func NewChanges(env *Env, source ChangeSource) *Changes {
	return &Changes{env: env, source: source, limit: changesPage}
}

// Receive implements Screen.
func (*Changes) Receive(ipc.News) {}

// Refresh implements Screen.
func (c *Changes) Refresh() {
	text, limit := strings.TrimSpace(c.filter), c.limit
	filter, _ := c.env.parseFilter(text) // the field names a mistake
	c.list.run(c.env, func(ctx context.Context) ([]*changes.Change, error) { return c.find(ctx, text, filter, limit) }, func() {
		c.cursor.SetRows(idsOf(c.list.value, func(change **changes.Change) changes.ID { return (*change).ID }))
		c.loadDetail()
	})
}

// Show opens one change.
func (c *Changes) Show(id changes.ID) { c.setFilter("#" + id.String()) }

func (c *Changes) setFilter(text string) {
	c.filter, c.limit, c.open = text, changesPage, false
	c.cursor.Top()
	c.Refresh()
}

func (c *Changes) find(ctx context.Context, text string, filter store.Filter, limit int) ([]*changes.Change, error) {
	var id changes.ID
	if strings.HasPrefix(text, "#") && id.UnmarshalText([]byte(text)) == nil {
		found, err := c.source.Store.List(ctx, changes.Query{Before: id + 1, Limit: 1})
		return slices.DeleteFunc(found, func(change *changes.Change) bool { return change.ID != id }), err
	}
	return c.source.Store.List(ctx, changes.Query{Filter: filter, Limit: limit})
}

func (c *Changes) selected() *changes.Change {
	if i, ok := c.cursor.Index(); ok {
		return c.list.value[i]
	}
	return nil
}

func (c *Changes) loadDetail() {
	change, config := c.selected(), c.env.Config
	if change == nil || c.asked != nil && c.asked.ID == change.ID && c.asked.Status != changes.Unfinished {
		return
	}
	c.asked = change
	c.detail.run(c.env, func(ctx context.Context) (changeDetail, error) {
		detail := changeDetail{id: change.ID}
		_, files, err := c.source.Store.Diff(ctx, change.ID, c.source.Mask(config))
		var diff strings.Builder
		for _, file := range files {
			diff.WriteString("--- " + file.Path + "\n+++ " + file.Path + "\n" + file.Diff)
		}
		detail.files, detail.diff = describeFiles(change, files), diff.String()
		return detail, err
	}, func() {})
}

// moved follows the cursor: with its detail, and near the end with more rows.
func (c *Changes) moved() {
	c.loadDetail()
	if i, _ := c.cursor.Index(); len(c.list.value) == c.limit && i > c.limit-changesPage/2 {
		c.limit += changesPage
		c.Refresh()
	}
}

// Actions implements Layer.
func (c *Changes) Actions() []Action {
	moves := followedBy(c.moved, c.actions(&c.pager))
	change := c.selected()
	return slices.Concat([]Action{c.undoAction(change)}, moves, clearActions(c.filter, c.setFilter), []Action{
		c.env.queryAction(c.filter, "project: client: tool: session: since: or part of a path", c.setFilter),
		c.env.copyAction("the diff", change != nil && change.ID == c.detail.value.id, func() string { return c.detail.value.diff }),
	})
}

func (c *Changes) undoAction(change *changes.Change) Action {
	action := Action{Name: "undo", Help: "undo a change", Hint: "undo", Danger: true}
	switch {
	case change == nil:
		action.Disabled = nothingSelected
	case change.Status == changes.Undone:
		action.Disabled = "change " + change.UndoneBy.String() + " has undone it; undo that one to bring it back"
	case !change.CanUndo():
		action.Disabled = change.NotUndoable
	default:
		action.Confirm = "Undo change " + change.ID.String() + ", of " + ChangedPaths(change) + "?"
		action.Run = func() { c.undo(change.ID, false) }
	}
	return action
}

func (c *Changes) undo(id changes.ID, force bool) {
	options := changes.UndoOptions{Force: force, By: ipc.OwnAccount(), Via: Via, Commit: func(row event.Event) error {
		trail, err := c.env.Store()
		if err != nil {
			return err
		}
		return trail.Commit(row)
	}}
	c.env.Go(func(ctx context.Context) func() {
		_, err := c.source.Store.Undo(ctx, []changes.ID{id}, options)
		return func() {
			c.Refresh()
			if conflict, ok := errors.AsType[changes.Conflict](err); ok {
				c.offerForce(id, conflict)
			} else {
				c.env.Conclude("undid change "+id.String(), err)
			}
		}
	})
}

func (c *Changes) offerForce(id changes.ID, conflict changes.Conflict) {
	text := widget.Stack(widget.Lines(themes.Warn, strings.Join(conflict, "\n")), widget.Block{nil,
		plain("Nothing was undone. Press " + c.env.Keys.Of("undo") + " to undo it all the same: what is there now is kept, and can be brought back.")})
	c.env.openSheet("Change "+id.String()+" is not the latest", text, Action{
		Name: "undo", Help: "undo it all the same", Hint: "undo all the same", Danger: true, Confirm: "Replace what is there now?",
		Run: func() {
			c.env.Sheets = nil
			c.undo(id, true)
		},
	})
}

// Draw implements Layer.
func (c *Changes) Draw(width, height int) widget.Block {
	rows, count := c.list.value, widget.Count(len(c.list.value), "match")
	if len(rows) == c.limit {
		count = "the newest " + count
	}
	var newest changes.ID
	if len(rows) > 0 {
		newest = rows[0].ID
	}
	table := list{
		box: widget.Box{Title: filtered("Changes", c.filter, count)},
		columns: []widget.Column{{Title: "#", Width: len(newest.String()), Right: true}, {Title: "TIME", Width: 8},
			{Title: "PROJECT", Width: 10, Spare: 2}, {Title: "CLIENT", Width: 11, Spare: 4}, {Title: "TOOL", Width: 11, Grow: 1, Spare: 1},
			{Title: "LINES", Width: 9, Spare: 3}, {Title: "FILES", Width: 14, Grow: 4}},
		row:   func(i int, table widget.Table) widget.Line { return changeRow(rows[i], table) },
		empty: c.emptyNotice(),
	}
	if _, mistake := store.ParseFilter(c.filter); mistake != nil && c.env.Input == nil {
		table.box.Note, table.empty = filterMistake(), widget.Lines(themes.Warn, mistake.Error())
	}
	change := c.selected()
	if change == nil {
		return drawList(&c.cursor, table, width, height)
	}
	text, about := changeHeadline(change), changeFacts(change)
	if c.detail.value.id == change.ID && c.detail.err != nil {
		text = append(text, nil, widget.Text(themes.Bad, "✗ "+firstLine(c.detail.err)))
	} else if c.detail.value.id == change.ID {
		text = append(text, c.detail.value.files...)
	}
	text = widget.Stack(text, widget.Block{nil}, about)
	return c.draw(table, 0.5, max(len(rows), 3), c.paged(change.ID, toolName(change.Server, change.Tool), text), width, height)
}

func (c *Changes) emptyNotice() widget.Block {
	switch {
	case c.list.err != nil:
		return notice("The changes cannot be read", firstLine(c.list.err))
	case !c.list.loaded:
		return notice("Loading…", "Reading the changes.")
	case c.filter != "":
		return c.env.noMatch(c.filter)
	case c.env.Project != "":
		return c.env.nothingInProject()
	case !c.env.Config.Changes.Enabled:
		return notice("Changes are not kept", "Set enabled = true under [changes], on the Config screen.")
	}
	return notice("Nothing has been changed", "What tools write, move or remove appears here, and can be undone.")
}

func changeRow(c *changes.Change, table widget.Table) widget.Line {
	files := plain(ChangedPaths(c))
	if c.Status != changes.Undoable {
		files = ChangeStatus(c).Add(themes.Muted, aside(widget.Joined(" ", ChangedPaths(c), gist(c.Arguments))))
	}
	return table.Row(muted(c.ID.String()), muted(widget.Clock(c.Time, time.Now())), plain(event.ProjectName(c.Project)), muted(c.Client),
		plain(c.Tool), ChangedLines(c), files)
}
