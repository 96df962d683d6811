package ipc

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// HookTime bounds a hook. Clients run the tool once theirs has timed out, and
// the shortest default is a minute.
const HookTime = 55 * time.Second

// HookEvent is what a client has told its hook, in the same form for all clients.
type HookEvent struct {
	Kind         HookKind `json:"kind"`
	Client       string   `json:"client"`       // as --client names it
	Conversation string   `json:"conversation"` // the client's own id for its session
	Folder       string   `json:"folder"`       // where relative paths start
	Prompt       string   `json:"prompt,omitempty"`

	Call   string          `json:"call,omitempty"` // the same before and after
	Tool   string          `json:"tool,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	Failed bool            `json:"failed,omitempty"`
	Took   time.Duration   `json:"took,omitempty"` // if the client says

	Unnamed bool `json:"unnamed,omitempty"` // the client gives no id, so equal calls have the same Call
	Final   bool `json:"final,omitempty"`   // the client lets no hook change this Output
}

// HookKind is the moment of a HookEvent.
type HookKind string

// The moments.
const (
	HookBefore HookKind = "before"
	HookAfter  HookKind = "after"
	HookPrompt HookKind = "prompt"
)

// Verdict answers a HookEvent. The zero value leaves everything to the client.
type Verdict struct {
	Refusal string          `json:"refusal,omitempty"` // stops the call, or stands for its output
	Args    json.RawMessage `json:"args,omitempty"`    // if they have changed
	Output  json.RawMessage `json:"output,omitempty"`  // if it has changed
	Notices []string        `json:"notices,omitempty"`
}

// HookBackend is a Backend that judges the events of its client's hooks. Its
// error says that the event is not its client's.
type HookBackend interface {
	Hook(ctx context.Context, e HookEvent) (Verdict, error)
}

// hook answers an event. If the hook's process ends first, so does a hold.
func (b *Bus) hook(conn net.Conn, e HookEvent) (*Verdict, error) {
	backend, ok := b.backend.(HookBackend)
	if !ok {
		return nil, errors.New("this proxy takes no hooks")
	}
	ctx, cancel := context.WithTimeout(context.Background(), HookTime)
	defer cancel()
	go CancelAtEnd(conn, cancel)
	verdict, err := backend.Hook(ctx, e)
	return &verdict, err
}

// A hook finds the proxy of its session by claims: empty files named KEY.PROXY.

// OwnerKey is claimed by the proxies that one process has started.
func OwnerKey(pid int) string { return fmt.Sprint("process-", pid) }

// ConversationKey is claimed by the proxy that serves a conversation.
func ConversationKey(id string) string { return fmt.Sprintf("chat-%.12x", sha256.Sum256([]byte(id))) }

func (d Dir) claims() string { return filepath.Join(string(d), "claims") }

// Claim has hooks with this key come to a proxy.
func (d Dir) Claim(proxy, key string) error {
	return errors.Join(os.MkdirAll(d.claims(), 0o700), os.WriteFile(filepath.Join(d.claims(), key+"."+proxy), nil, 0o600))
}

// dropClaims forgets those of a proxy that has gone.
func (d Dir) dropClaims(proxy string) {
	entries, _ := os.ReadDir(d.claims())
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), "."+proxy) {
			_ = os.Remove(filepath.Join(d.claims(), entry.Name()))
		}
	}
}

// claimants returns the running proxies that claim a key.
func (d Dir) claimants(key string) (proxies []string) {
	entries, _ := os.ReadDir(d.claims())
	for _, entry := range entries {
		if proxy, ok := strings.CutPrefix(entry.Name(), key+"."); ok {
			proxies = append(proxies, proxy)
		}
	}
	if len(proxies) < 2 { // the request itself finds out
		return proxies
	}
	return slices.DeleteFunc(proxies, func(proxy string) bool {
		conn, err := DialSocket(d.socket(proxy))
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
}

// Hook hands an event to the proxy of its conversation, or else to the only one
// that owner has started. It returns nil if there is no such proxy.
func (d Dir) Hook(ctx context.Context, e HookEvent, owner func() int) *Verdict {
	ask := func(key string) *Verdict {
		proxies := d.claimants(key)
		if len(proxies) != 1 {
			return nil
		}
		answer, err := d.ask(ctx, proxies[0], request{Hook: &e})
		if err != nil {
			return nil
		}
		return answer.Verdict
	}
	if verdict := ask(ConversationKey(e.Conversation)); verdict != nil {
		return verdict
	}
	return ask(OwnerKey(owner()))
}
