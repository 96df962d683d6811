package views

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/ipc"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// Caller makes calls for a person, and asks the proxies of this machine about theirs.
type Caller interface {
	Try(ctx context.Context, proxy string, t ipc.Trial) (ipc.CallDetail, error)
	// TryAlone starts a proxy for the one call.
	TryAlone(ctx context.Context, t ipc.Trial) (ipc.CallDetail, error)
	Recall(ctx context.Context, proxy, call string, withArguments bool) (ipc.CallDetail, error)
}

// trial is the sheet on which a person makes a call: its arguments, and then its result.
type trial struct {
	env   *Env
	call  ipc.Trial
	first *event.Event // the call that is repeated, if one is
	form  func()       // asks for the arguments anew, if a tool is tried
	close func()

	unknown string // why there are no whole arguments to run
	editor  widget.Editor
	cancel  func() // set while it runs
	result  *ipc.CallDetail
	failure error

	arguments, before, after widget.Pager
}

// repeatAction returns the action that runs a call again.
func (e *Env) repeatAction(row event.Event) Action {
	action := Action{Name: "run_again", Help: "run a call again, through every guard", Hint: "run again", Run: func() { e.repeat(row) }}
	switch {
	case row.Call == "":
		action.Disabled = nothingSelected
	case row.Outcome == event.OutcomeRunning || row.Outcome == outcomeWaiting:
		action.Disabled = "it has not ended"
	case row.Server == configs.ReservedName:
		action.Disabled = "spine's own tools work only in the assistant's session"
	case row.Server == configs.BuiltinServer:
		action.Disabled = "only the client can run its own tools"
	}
	return action
}

const (
	loadingArguments = "Asking its proxy for the whole arguments…"
	lostArguments    = "The whole arguments are no longer known, so this call cannot run again. The trail has only their start, shown below."
)

func (e *Env) repeat(row event.Event) {
	t := e.openTrial(ipc.Trial{Server: row.Server, Tool: row.Tool, Session: row.Session, Client: row.Client, User: row.User,
		Project: row.Project, Held: sessionCauses(&row)})
	if strings.HasPrefix(row.Client, "spine ") { // its own commands reach every client's servers
		t.call.Client = ""
	}
	t.first = &row
	t.before.Show(nil, describeResult(&row))
	t.setArguments(cmp.Or(row.Arguments, "{}"))
	if json.Valid([]byte(t.call.Arguments)) {
		return
	}
	t.unknown = lostArguments
	proxy, running := e.proxyOfCall(row.Call)
	if !running {
		return
	}
	t.unknown = loadingArguments
	e.Go(func(ctx context.Context) func() {
		detail, _ := e.Caller.Recall(ctx, proxy, row.Call, true) // a proxy that does not answer has lost them too
		return func() {
			t.unknown = lostArguments
			if json.Valid([]byte(detail.Arguments)) {
				t.unknown = ""
				t.setArguments(detail.Arguments)
			}
		}
	})
}

// sessionCauses returns why a call was stopped for what its session had seen, which a new session would not know.
func sessionCauses(row *event.Event) []event.Note {
	return where(causesOf(row), func(n event.Note) bool {
		return n.Guard == flowGuard || n.Held && (n.Guard == "injection" || n.Guard == "secrets")
	})
}

func (e *Env) openTrial(call ipc.Trial) *trial {
	t := &trial{env: e, call: call}
	t.close = e.pushSheet(t)
	return t
}

func (t *trial) setArguments(text string) {
	t.call.Arguments, t.result, t.failure = text, nil, nil
	t.arguments.Show(nil, widget.JSON(text))
}

// host returns the open session to call beside: the first call's own, or else one like it.
func (t *trial) host() (proxy ipc.State, session ipc.Session) {
	for _, p := range t.env.Proxies {
		if p.Remote || p.OneShot || !runs(p, t.call.Server) {
			continue
		}
		for _, s := range p.Sessions {
			if s.ID == t.call.Session {
				return p, s
			}
			sameClient := t.call.Client == "" || s.Client == t.call.Client && s.User == t.call.User
			anywhere := t.first == nil && t.env.Project == "" && session.ID == ""
			if sameClient && (s.Project == t.call.Project || anywhere) {
				proxy, session = p, s
			}
		}
	}
	return proxy, session
}

func (t *trial) run() {
	proxy, session := t.host()
	call := t.call
	call.Session, t.result, t.failure = session.ID, nil, nil
	t.cancel = t.env.begin(func(ctx context.Context, onLoop func(func())) {
		try := t.env.Caller.TryAlone
		if session.ID != "" {
			try = func(ctx context.Context, call ipc.Trial) (ipc.CallDetail, error) {
				return t.env.Caller.Try(ctx, proxy.ID, call)
			}
		}
		result, err := try(ctx, call)
		if err != nil && ctx.Err() != nil {
			err = errors.New("it was cancelled. If it had reached its server, it may have run all the same")
		}
		onLoop(func() { t.end(result, err) })
	})
}

func (t *trial) end(result ipc.CallDetail, err error) {
	t.cancel, t.result, t.failure = nil, &result, err
	text := widget.Stack(describeResult(&result.Row), widget.Block{nil}, slowestOf(result.Stages))
	if err != nil {
		text = widget.Lines(themes.Bad, "✗ "+err.Error())
	}
	t.after.Show(t.result, text)
	t.before.Top()
	if t.env.Sheet() != t {
		t.env.Conclude(t.call.Tool+" has ended: "+result.Row.Outcome, err)
	}
}

// Yields implements Yielder: the call itself may be held.
func (t *trial) Yields() bool { return t.cancel != nil || t.result != nil }

// problem says why the arguments cannot run, or nothing.
func (t *trial) problem() string {
	if t.unknown != "" {
		return t.unknown
	}
	if err := t.call.Check(); err != nil {
		return "It cannot run: " + err.Error() + ". Press " + t.env.Keys.Of("edit_arguments") + " to write the value in."
	}
	return ""
}

// Actions implements Layer.
func (t *trial) Actions() []Action {
	if t.cancel != nil {
		return append([]Action{{Name: "back", Help: "cancel the call", Hint: "cancel the call", Danger: true, Run: t.cancel}}, moveActions(&t.arguments, "")...)
	}
	edit := Action{Name: "edit_arguments", Help: "edit the arguments", Hint: "edit", Run: t.edit,
		Disabled: unless(t.unknown == "", "the whole arguments are not known")}
	again := Action{Name: "run_again", Help: "go back, to run it again", Hint: "again", Run: func() { t.result = nil }}
	if t.form != nil {
		again.Help, again.Hint, again.Run = "go back to the form", "form", t.form
	}
	if t.result != nil {
		return slices.Concat([]Action{again, edit, t.env.copyAction("the result", t.failure == nil, func() string { return t.result.Row.Result })},
			closeActions(t.close), moveActions(bothPagers{&t.before, &t.after}, "scroll"))
	}
	actions := []Action{{Name: "open", Help: "run it, through every guard", Hint: "run", KeyOnly: true, Run: t.run,
		Disabled: unless(t.problem() == "", "these are not the whole arguments")}, edit}
	if t.form != nil {
		actions = append(actions, again)
	}
	return slices.Concat(actions, closeActions(t.close), moveActions(&t.arguments, "scroll"))
}

func (t *trial) edit() {
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(t.call.Arguments), "", "  ") // they are valid
	t.editor.SetText(indented.String())
	t.env.Input = t
}

// edited returns the arguments in the editor, and what is wrong with them.
func (t *trial) edited() (string, error) {
	text := t.editor.Text()
	return text, ipc.Trial{Arguments: text}.Check()
}

// Type implements Input.
func (t *trial) Type(msg tea.Msg) {
	key, _ := msg.(tea.KeyPressMsg)
	if key.Code != tea.KeyEscape {
		t.editor.Type(msg)
		return
	}
	text, err := t.edited()
	if err != nil && !errors.Is(err, ipc.ErrRedacted) {
		t.env.Perform(Action{Confirm: "That is no JSON object. Discard your edits?", Run: func() { t.env.Input = nil }})
		return
	}
	t.env.Input = nil
	t.setArguments(text)
}

// Footer implements Input.
func (t *trial) Footer(width int) widget.Line {
	return widget.Text(themes.Badge, " EDITING ").Join(keyHints("esc", "done", "ctrl+z", "undo", "ctrl+k", "delete to end")).Clip(width)
}

// bothPagers scrolls two texts together.
type bothPagers [2]*widget.Pager

func (b bothPagers) Move(rows int) {
	b[0].Move(rows)
	b[1].Move(rows)
}

func (b bothPagers) Top()      { b.Move(-toTheEnd) }
func (b bothPagers) Page() int { return b[1].Page() }
