package approval

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

type state int

const (
	pending state = iota
	approved
	denied // and the model has not been told yet
	ended
)

// hold is one call that needs a person's word. Stage.mu guards what changes.
type hold struct {
	id      string
	key     [sha256.Size]byte
	created time.Time

	call    call.Call // a copy, with no caller
	sent    []byte    // the arguments before any plugin
	shown   string    // call.Args, masked
	summary string    // what it will do to what
	reasons []call.Hold
	// notUndoable says what of it could not be undone, if anything.
	notUndoable string

	state   state
	fate    string        // completes "the call …" once it is not pending
	decided chan struct{} // closed when it stops being pending
	waiters []*waiter     // oldest first
	expires time.Time
	timer   *time.Timer
	unwatch func() bool // stops watching for the session's end
}

// covers reports whether approving h answers for these reasons, and for what c would do now.
func (h *hold) covers(c *call.Call, reasons []call.Hold) bool {
	unseen := func(reason call.Hold) bool {
		return !slices.ContainsFunc(h.reasons, func(seen call.Hold) bool {
			return seen == reason || reason.Grant.Kind == configs.GrantDestination && seen.Grant == reason.Grant // whose words say how long ago
		})
	}
	return len(reasons) == 0 || !slices.ContainsFunc(reasons, unseen) &&
		!c.Effect().Graver(h.call.Effect()) && slices.Equal(h.call.Access.Paths(), c.Access.Paths())
}

// takes reports whether h is still open to a decision. The first one stands, but
// a denial wins until the call runs.
func (h *hold) takes(decision string) bool {
	return h.state == pending || h.state == approved && decision == ipc.DecisionDeny
}

func (h *hold) texts() []string {
	texts := make([]string, len(h.reasons))
	for i, reason := range h.reasons {
		texts[i] = reason.Reason
	}
	return texts
}

// notes gives each reason with its rule, and with its grant if grants can waive them all.
func (h *hold) notes() (notes []event.Note) {
	waivable := len(h.grants()) > 0
	for _, reason := range h.reasons {
		note := event.Note{Guard: reason.Guard, Message: reason.Reason, Rule: reason.Rule, Held: true}
		if waivable {
			note.Grant = reason.Grant
		}
		notes = append(notes, note)
	}
	return notes
}

// advice returns the model's ways forward besides waiting, or "".
func (h *hold) advice() (advice string) {
	for _, reason := range h.reasons {
		advice = cmp.Or(advice, reason.Advice)
	}
	return advice
}

func (h *hold) why() string { return strings.Join(h.texts(), "; ") }

// sentArgs returns c's arguments as the client wrote them. A retry is known by
// these, since a plugin need not rewrite them the same way twice.
func sentArgs(c *call.Call) []byte {
	if slices.Contains(c.Tool.Names, wire.Text(wire.Get(c.Params, "name"))) {
		return wire.Get(c.Params, "arguments")
	}
	return c.Args
}

// keyOf is equal for calls that differ only in spacing and the order of keys.
func keyOf(c *call.Call) [sha256.Size]byte {
	var args any = wire.Object{}
	if sent := sentArgs(c); !wire.IsAbsent(sent) {
		decoder := json.NewDecoder(bytes.NewReader(sent))
		decoder.UseNumber()
		if decoder.Decode(&args) != nil {
			args = sent
		}
	}
	if command, ok := args.(map[string]any); ok && c.Phase != call.Whole && c.Access.Opaque { // a model words these anew each time
		delete(command, "description")
		delete(command, "timeout")
	}
	return sha256.Sum256(wire.Marshal([]any{c.Kind, c.Target, c.Folder, args}))
}

func (s *Stage) newHold(c *call.Call, reasons []call.Hold) *hold {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // never fails
	shown := c.Args
	if c.Kind != call.KindTool {
		shown = wire.Marshal(wire.Object{"target": c.Target, "arguments": wire.Raw(c.Args)})
	} else if wire.IsAbsent(shown) {
		shown = []byte("{}")
	}
	masked := s.deps.Mask(string(shown))
	summary := wire.Text([]byte(s.deps.Mask(string(wire.Quote(summarize(c, []byte(masked)))))))
	var notUndoable string
	if s.deps.NotUndoable != nil && c.Effect() != "" { // a request is no call
		notUndoable = s.deps.NotUndoable(c)
	}
	return &hold{
		id: hex.EncodeToString(id), key: keyOf(c), created: time.Now(), reasons: reasons, decided: make(chan struct{}),
		sent: bytes.Clone(sentArgs(c)), shown: masked, summary: summary, notUndoable: notUndoable,
		call: call.Call{
			ID: c.ID, Kind: c.Kind, Phase: c.Phase, Session: c.Session, Tool: c.Tool, Target: c.Target,
			Args: bytes.Clone(c.Args), Access: c.Access,
		},
	}
}
