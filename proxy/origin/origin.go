// Package origin helps to tell whose call a server's question or log line comes
// from. A server on stdio does not say, and a wrong guess shows one client's data
// to another.
package origin

import (
	"maps"
	"time"

	"spine/proxy/wire"
)

// Aftermath is how long after its end a call may still be the cause of a message.
const Aftermath = 30 * time.Second

// What a server is told of a question that cannot be put.
var (
	ErrNobodyToAsk = wire.Errorf(wire.CodeInternal, "no client is waiting for this server, so there is nobody to ask")
	ErrAmbiguous   = wire.Errorf(wire.CodeInternal,
		"several clients are waiting for this server, and spine cannot tell which of them the request is for; try the call again")
)

// Recent remembers the calls that have ended lately. It is not safe for concurrent use.
type Recent[Client comparable] struct {
	last      Client
	lastAt    time.Time
	otherAt   time.Time // of the latest client before last
	abandoned map[int64]abandonedCall[Client]
}

type abandonedCall[Client comparable] struct {
	client Client
	at     time.Time
}

// Note takes the end of a call. One that was abandoned has had no answer.
func (r *Recent[Client]) Note(client Client, id int64, abandoned bool) {
	now := time.Now()
	if client != r.last {
		r.last, r.otherAt = client, r.lastAt
	}
	r.lastAt = now
	if !abandoned {
		return
	}
	if r.abandoned == nil {
		r.abandoned = map[int64]abandonedCall[Client]{}
	}
	maps.DeleteFunc(r.abandoned, func(_ int64, old abandonedCall[Client]) bool { return now.Sub(old.at) > Aftermath })
	r.abandoned[id] = abandonedCall[Client]{client, now}
}

// Answered takes the late answer to an abandoned call.
func (r *Recent[Client]) Answered(id int64) { delete(r.abandoned, id) }

// Last returns whose call ended last, and when.
func (r *Recent[Client]) Last() (Client, time.Time) { return r.last, r.lastAt }

// AbandonedByAnother reports whether the server may still be working on a call
// that another client has given up.
func (r *Recent[Client]) AbandonedByAnother(client Client) bool {
	for _, call := range r.abandoned {
		if call.client != client && time.Since(call.at) < Aftermath {
			return true
		}
	}
	return false
}

// Overlapped reports whether another client's call has ended lately, and after since.
func (r *Recent[Client]) Overlapped(client Client, since time.Time) bool {
	otherAt := r.lastAt
	if r.last == client {
		otherAt = r.otherAt
	}
	return otherAt.After(since) && time.Since(otherAt) < Aftermath
}
