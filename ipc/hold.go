package ipc

import (
	"slices"
	"time"

	"spine/configs"
	"spine/store/event"
)

// Hold is a call that waits for a person.
type Hold struct {
	ID          string          `json:"id"`
	Call        string          `json:"call_id"`
	Session     string          `json:"session_id"`
	Client      string          `json:"client"`
	User        string          `json:"user,omitempty"`
	Project     string          `json:"project,omitempty"`
	Server      string          `json:"server"`
	Tool        string          `json:"tool"`
	Arguments   string          `json:"arguments"`       // whole, as JSON, with secrets masked
	Paths       []string        `json:"paths,omitempty"` // the local files that it names
	Reasons     []string        `json:"reasons"`
	Notes       []event.Note    `json:"notes,omitempty"`        // the same, each with its guard and its rule
	Advice      string          `json:"advice,omitempty"`       // the model's other ways forward
	NotUndoable string          `json:"not_undoable,omitempty"` // why, if it is not
	Tainted     bool            `json:"after_injection"`        // DecisionClear applies
	Grants      []configs.Grant `json:"grants,omitempty"`       // the narrowest that waive every reason, if any do
	Question    string          `json:"question,omitempty"`     // set if it asks only for a grant, and holds no call
	Created     time.Time       `json:"created"`
	WaitUntil   time.Time       `json:"wait_until,omitzero"` // zero while no caller waits
	FormIn      string          `json:"form_in,omitempty"`   // the client whose open form must close before the call can go on
	Expires     time.Time       `json:"expires"`
	Approved    bool            `json:"approved"` // it runs when the assistant goes on
}

// SessionGrants returns what a decision on h allows for the session: h's own
// grants, with that for its tool widened. It is empty if the decision does not apply.
func (h Hold) SessionGrants(decision string) []configs.Grant {
	grants := slices.Clone(h.Grants)
	i := slices.IndexFunc(grants, func(g configs.Grant) bool { return g.Kind == configs.GrantTool })
	switch {
	case decision == DecisionSession && i < 0:
	case decision == DecisionSession:
		grants[i].Value = ""
	case decision == DecisionServer && i >= 0:
		grants[i] = configs.Grant{Kind: configs.GrantServer, Server: grants[i].Server}
	case decision == DecisionFolder && i >= 0 && grants[i].Value != "":
		grants[i] = configs.Grant{Kind: configs.GrantWrites, Value: grants[i].Value}
	default:
		return nil
	}
	return grants
}
