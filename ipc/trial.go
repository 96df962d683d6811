package ipc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"spine/store/event"
)

// Trial is a call that a person makes: an earlier one again, or a tool to try.
// It has a session of its own, so that no guard takes the model to have seen its result.
type Trial struct {
	Server    string `json:"server"`
	Tool      string `json:"tool"` // as Event.Tool
	Arguments string `json:"arguments"`

	// Session is the open one whose servers, rules and grants hold for the call.
	// Without one, they are those of Client and User in Project.
	Session string `json:"session,omitempty"`
	Client  string `json:"client,omitempty"`
	User    string `json:"user,omitempty"`
	Project string `json:"project,omitempty"`

	// Held is what the earlier call was held for, because of what its session had seen.
	Held []event.Note `json:"held,omitempty"`
	// By is set by the receiver, never by the sender.
	By string `json:"-"`
}

// TrialClient is the client in the rows of a Trial.
const TrialClient = "spine cockpit"

// ErrRedacted says that arguments hold a stand-in for a secret.
var ErrRedacted = errors.New("a secret in the arguments was redacted")

// Check refuses arguments that a row has cut or redacted.
func (t Trial) Check() error {
	var object map[string]json.RawMessage
	err := json.Unmarshal([]byte(t.Arguments), &object)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case malformed:
		line := strings.Count(t.Arguments[:max(syntax.Offset-1, 0)], "\n") + 1
		return fmt.Errorf("the arguments are not JSON: line %d: %w", line, err)
	case err != nil || object == nil:
		return errors.New("the arguments must be a JSON object")
	case strings.Contains(t.Arguments, event.Redacted):
		return ErrRedacted
	}
	return nil
}

// CallDetail is what a proxy knows of a call beyond its row.
type CallDetail struct {
	ID        string      `json:"id"`
	Stages    []StageTime `json:"stages,omitempty"`    // outermost first
	Arguments string      `json:"arguments,omitempty"` // whole and masked, where the row has an excerpt
	Row       event.Event `json:"row,omitzero"`        // of a Trial, with a long excerpt of its result
}

// StageTime is the time that a call spent in one stage, there and back.
type StageTime struct {
	Name string        `json:"name"`
	Took time.Duration `json:"took"`
}

// ServerStage names the time that a call spent with its server.
const ServerStage = "server"

// CallBackend is a Backend that makes calls for a person, and remembers its latest calls.
type CallBackend interface {
	Try(ctx context.Context, t Trial) (CallDetail, error)
	// Recall returns the zero value for a call that it no longer knows.
	Recall(id string, withArguments bool) CallDetail
}

// call answers a request about a call. A trial ends with its connection.
func (b *Bus) call(conn net.Conn, r request) (*CallDetail, error) {
	backend, ok := b.backend.(CallBackend)
	if !ok {
		return nil, errors.New("this proxy makes no calls for a cockpit")
	}
	if r.Trial == nil {
		return new(backend.Recall(r.Call, r.WithArguments)), nil
	}
	account, err := peerAccount(conn)
	if err != nil {
		return nil, fmt.Errorf("cannot tell who sent the call: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go CancelAtEnd(conn, cancel)
	r.Trial.By = account
	detail, err := backend.Try(ctx, *r.Trial)
	return &detail, err
}

// CancelAtEnd calls cancel when whoever writes to in has gone.
func CancelAtEnd(in io.Reader, cancel func()) {
	_, _ = io.Copy(io.Discard, in)
	cancel()
}

// Try has a proxy make a call, and waits for its end.
func (d Dir) Try(ctx context.Context, proxy string, t Trial) (CallDetail, error) {
	return d.askCall(ctx, proxy, request{Trial: &t})
}

// Recall asks a proxy about one of its latest calls.
func (d Dir) Recall(ctx context.Context, proxy, call string, withArguments bool) (CallDetail, error) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	return d.askCall(ctx, proxy, request{Call: call, WithArguments: withArguments})
}

func (d Dir) askCall(ctx context.Context, proxy string, r request) (CallDetail, error) {
	answer, err := d.ask(ctx, proxy, r)
	if answer.Call == nil {
		return CallDetail{}, cmp.Or(err, errors.New("the proxy is older than this cockpit: restart its client"))
	}
	return *answer.Call, err
}
