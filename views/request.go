package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Request shows one held call and decides it. The prompt and the queue share it.
type Request struct {
	env      *Env
	held     *Held // nil while none is on the screen
	ready    bool  // its text has been loaded
	pager    widget.Pager
	debounce debounce
	reason   *lineInput
}

// NewRequest returns a request that shows nothing yet.
func NewRequest(env *Env) *Request { return &Request{env: env, debounce: debounce{loop: env}} }

// Show says which hold is on the screen, if any. Whenever that or anything
// about it changes, the keys must arm anew.
func (r *Request) Show(held *Held) {
	before := r.held
	r.held = held
	if sameRequest(before, held) {
		return
	}
	r.ready = false
	r.debounce.restart()
	r.pager.Show(nil, widget.Block{muted("Loading…")})
	if held == nil {
		return
	}
	r.env.Go(func(context.Context) func() {
		text := describeHold(*held)
		return func() {
			if sameRequest(r.held, held) {
				r.ready = true
				r.pager.Show(held.id(), text)
				r.debounce.restart()
			}
		}
	})
}

func sameRequest(a, b *Held) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.id() == b.id() && a.Arguments == b.Arguments && a.FormIn == b.FormIn && slices.Equal(a.Reasons, b.Reasons)
}

// Typed takes every key and paste, before anything acts on it.
func (r *Request) Typed(msg tea.Msg) {
	if r.held != nil {
		r.debounce.typed(msg)
	}
}

// Covered reports whether the keyboard belongs to something other than the request.
func (r *Request) Covered() bool {
	return r.env.Input != nil && r.env.Input != Input(r.reason)
}

// describeHold repeats what the title says, since that may be cut short. It blocks.
func describeHold(h Held) widget.Block {
	id := muted(aside("id " + h.ID))
	client := fact("Client", plain(dotted(sessionName(h.Client, h.Project), h.User)).Add(themes.Muted, aside(ProxyName(*h.Proxy))))
	if h.Question != "" {
		return widget.Stack(fact("Asks for", widget.Text(themes.Warn, configs.JoinGrants(h.Grants)).Join(id)), client, settingsOf(h.Grants...))
	}
	text := widget.Stack(fact("Tool", toolName(h.Server, h.Tool).Join(id)), client)
	if h.FormIn != "" {
		text = append(text, fact("Waiting", widget.Text(themes.Warn, "in "+h.FormIn+": answer its form. A decision here takes effect when that closes."))...)
	}
	for _, reason := range h.Reasons {
		text = append(text, fact("Reason", widget.Text(themes.Warn, reason))...)
	}
	text = append(text, settingsOf(h.Grants...)...)
	if h.NotUndoable != "" {
		text = append(text, fact("Undo", widget.Text(themes.Bad, "not undoable: "+h.NotUndoable))...)
	}
	change := fileChange(h)
	for _, path := range h.Paths {
		if change == nil {
			text = append(text, fact("File", plain(Tilde(path)))...)
		}
	}
	return widget.Stack(text, change, section("Arguments", widget.JSON(h.Arguments)))
}

func (r *Request) actions() []Action {
	if r.held == nil {
		return disabled("no held call is selected", r.decideActions(Held{Proxy: &ipc.State{}})...)
	}
	h := *r.held
	actions := r.decideActions(h)
	for i, action := range actions {
		actions[i].Run, actions[i].Debouncing, actions[i].KeyOnly = r.onceArmed(action.Run), !r.ready || !r.debounce.armed(), true
	}
	return append(actions, r.env.whyOfHold(h), r.env.copyAction("the arguments", true, func() string { return h.Arguments }))
}

func (r *Request) decideActions(h Held) []Action {
	name := toolName(h.Server, h.Tool).String()
	decided := unless(!h.Approved, "it is approved already")
	deny := func(reason string) { r.decide(h, ipc.DecisionDeny, reason, "denied "+name) }
	actions := []Action{
		{Name: "approve", Help: "approve a held call", Hint: "approve", Disabled: decided,
			Run: func() { r.decide(h, ipc.DecisionApprove, "", "approved "+name) }},
		{Name: "deny", Help: "deny a held call", Hint: "deny", Danger: true, Run: func() { deny("") }},
		{Name: "deny_with_reason", Help: "deny, with a reason for the model", Hint: "reason", Danger: true,
			Run: func() { r.askReason(h.Tool, deny) }},
		r.allowAction(h, "allow_session", "session", ipc.DecisionSession, "such calls"),
		{Name: "allow_always", Help: "approve, and write the narrowest rule that always allows it", Hint: "always",
			Disabled: cmp.Or(unless(len(h.Grants) > 0, heldAgain), unless(!h.Proxy.Remote, remoteConfig)), Run: func() { r.allowAlways(h) }},
	}
	if h.Question != "" {
		actions[0].Help, actions[0].Hint = "allow it while this call runs", "once"
		actions[0].Run = func() { r.decide(h, ipc.DecisionApprove, "", "allowed "+configs.JoinGrants(h.Grants)+" once") }
		actions[1].Run = func() { r.decide(h, ipc.DecisionDeny, "", "denied "+configs.JoinGrants(h.Grants)) }
		actions = slices.Delete(actions, 2, 3) // a reason would reach nobody
	}
	folder := r.allowAction(h, "allow_folder", "folder", ipc.DecisionFolder, "writes under its folder")
	server := r.allowAction(h, "allow_server", "server", ipc.DecisionServer, "every tool of its server")
	caution := Action{Name: "clear_caution", Help: "approve, and end the caution after an injection", Hint: "clear caution",
		Disabled: decided, Run: func() { r.decide(h, ipc.DecisionClear, "", "approved "+name+", and ended the caution") }}
	return append(actions,
		folder.onlyIf(h.SessionGrants(ipc.DecisionFolder) != nil, "no grant for a folder would cover it"),
		server.onlyIf(h.SessionGrants(ipc.DecisionServer) != nil, "no grant for a server would cover it"),
		caution.onlyIf(h.Tainted, "no injection has held it"))
}

const heldAgain = "the next such call would be held all the same"

// allowAction returns the action that approves h, and gives its session the grants of a decision.
func (r *Request) allowAction(h Held, name, hint, decision, inGeneral string) Action {
	grants := h.SessionGrants(decision)
	what := cmp.Or(configs.JoinGrants(grants), inGeneral) + " for this session"
	return Action{Name: name, Help: "approve, and allow " + what, Hint: hint,
		Disabled: cmp.Or(unless(!h.Approved, "it is approved already"), unless(len(grants) > 0, heldAgain)),
		Run:      func() { r.decide(h, decision, "", "allowed "+what) }}
}

func (r *Request) onceArmed(decide func()) func() {
	refuse := func() { r.env.Say(themes.Warn, "! not taken: stop typing for half a second, then press the key") }
	return func() {
		r.debounce.accept(func() {
			if r.held != nil && r.ready {
				decide()
			} else {
				refuse()
			}
		}, refuse)
	}
}

func (r *Request) decide(h Held, decision, reason, done string) {
	if h.FormIn != "" {
		done += ": now close the form in " + h.FormIn
	} else if decision != ipc.DecisionDeny && h.WaitUntil.IsZero() {
		done += ": tell the assistant to go on"
	}
	r.env.Command(done, ipc.Command{Action: ipc.ActionDecide, Hold: h.ID, Decision: decision, Reason: reason}, *h.Proxy)
}

func (r *Request) askReason(tool string, deny func(reason string)) {
	r.reason = &lineInput{env: r.env, field: widget.NewField(""), label: "Denying " + tool + ":", example: "a reason for the model", enter: "deny",
		changed: func(string) {},
		done: func(reason string, accepted bool) {
			if accepted {
				deny(reason)
			}
		}}
	r.env.Input = r.reason
}

// allowAlways approves before it writes the rule, so that a hold that is gone leaves none.
func (r *Request) allowAlways(h Held) {
	r.env.Try("always allowing "+configs.JoinGrants(h.Grants)+", by a rule in "+Tilde(h.Proxy.Config), func(ctx context.Context) error {
		if !h.Approved {
			if err := r.env.Send(ctx, ipc.Command{Action: ipc.ActionDecide, Hold: h.ID, Decision: ipc.DecisionApprove}, *h.Proxy); err != nil {
				return err
			}
		}
		if err := writeGrants(h.Proxy.Config, h.Grants...); err != nil {
			return fmt.Errorf("approved, but no rule was written: %w", err)
		}
		return nil
	})
}

// draw returns the request in a box.
func (r *Request) draw(border themes.Role, width, height int) widget.Block {
	h := r.held
	if h == nil {
		return widget.Box{}.Draw(nil, width, height)
	}
	name := toolName(h.Server, h.Tool).With(themes.Strong)
	if h.Question != "" {
		name = widget.Text(themes.Warn|themes.Strong, "◆ "+h.Question)
	} else if !h.Approved {
		name = widget.Text(themes.Warn|themes.Strong, "◆ Approve ").Join(name).Add(themes.Warn|themes.Strong, "?")
	}
	return r.pager.Draw(widget.Box{Title: name, Note: countdown(h), Border: border}, width, height)
}

func countdown(h *Held) widget.Line {
	expires := widget.Countdown(time.Until(h.Expires))
	switch {
	case h.Approved && h.FormIn != "":
		return widget.Text(themes.Good, "✓ approved: close the form in "+h.FormIn)
	case h.FormIn != "":
		return widget.Text(themes.Warn, "waiting in "+h.FormIn)
	case h.Question != "":
		return widget.Text(themes.Warn, "the server waits "+widget.Countdown(time.Until(h.WaitUntil)))
	case h.Approved:
		return widget.Text(themes.Good, "✓ approved: tell the assistant to go on")
	case h.WaitUntil.IsZero() || h.Client == ipc.TrialClient:
		return muted("expires in " + expires)
	}
	return widget.Text(themes.Warn, "the assistant waits "+widget.Countdown(time.Until(h.WaitUntil)))
}
