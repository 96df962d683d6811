package ipc

import (
	"encoding/json"
	"net"
	"sync"
	"time"

	"spine/ipc/internal/wake"
	"spine/store/event"
)

// watcher is what one subscriber has yet to be told.
type watcher struct {
	conn net.Conn
	role Role
	wake wake.Signal

	mu     sync.Mutex
	topics Topic
	events []event.Event
	missed bool
}

func newWatcher(conn net.Conn, role Role) *watcher {
	w := &watcher{conn: conn, role: role, wake: wake.NewSignal()}
	w.change(TopicAll)
	return w
}

func (w *watcher) change(topics Topic) {
	w.mu.Lock()
	w.topics |= topics
	w.mu.Unlock()
	w.wake.Raise()
}

// queue drops the backlog of a watcher that lags, which then resynchronises.
func (w *watcher) queue(event *event.Event) {
	w.mu.Lock()
	if len(w.events) == backlog {
		w.events, w.missed = w.events[:0], true
		w.topics |= TopicRunning
	}
	w.events = append(w.events, *event)
	w.mu.Unlock()
	w.wake.Raise()
}

func (w *watcher) next(backend Backend) (u Update) {
	w.mu.Lock()
	topics, events, missed := w.topics, w.events, w.missed
	w.topics, w.events, w.missed = 0, nil, false
	w.mu.Unlock()
	if topics != 0 {
		u = backend.State(topics)
	}
	u.Events, u.Missed = events, missed
	return u
}

// run sends updates until the watcher leaves or freezes, or the bus closes.
func (w *watcher) run(backend Backend, closing <-chan struct{}) {
	acked, gone := wake.NewSignal(), make(chan struct{})
	go func() {
		defer close(gone)
		for one := make([]byte, 1); ; {
			if _, err := w.conn.Read(one); err != nil {
				return
			}
			if one[0] == ack {
				acked.Raise()
			}
		}
	}()
	out := json.NewEncoder(patientWriter{w.conn})
	out.SetEscapeHTML(false)
	for {
		select {
		case <-w.wake:
		case <-gone:
			return
		case <-closing:
			_ = out.Encode(w.next(backend))
			return
		}
		if out.Encode(w.next(backend)) != nil {
			return
		}
		time.Sleep(updateInterval)
		select {
		case <-acked:
		case <-closing:
		case <-gone:
			return
		case <-time.After(peerTimeout):
			return
		}
	}
}

// ack is the byte with which a watcher asks for the next update.
const ack = '.'

// patientWriter gives up on a reader that makes no progress, however long the message.
type patientWriter struct{ conn net.Conn }

func (p patientWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		_ = p.conn.SetWriteDeadline(time.Now().Add(peerTimeout))
		n, err = p.conn.Write(data[written:min(len(data), written+1<<20)])
		written += n
	}
	return written, err
}
