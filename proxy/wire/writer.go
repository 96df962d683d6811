package wire

import (
	"errors"
	"io"
	"sync"
)

// ErrBacklog means that the peer has stopped reading.
var ErrBacklog = errors.New("the peer is not reading: more than 256 MiB wait for it")

const (
	maxBacklog = 256 << 20
	// A body of this size is written from where it is, not copied.
	largeBody = 64 << 10
)

// Writer writes messages as lines, in order, from a goroutine of its own, so
// that a peer which does not read holds up nobody. Messages that are sent
// together leave in one write.
type Writer struct {
	out  io.Writer
	wake chan struct{}
	done chan struct{}

	mu      sync.Mutex
	chunks  [][]byte // ready, and ahead of tail
	tail    []byte
	backlog int
	err     error
}

// NewWriter starts a Writer, which runs until Close or a failed write.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go w.run()
	return w
}

// Send queues m. After an error nothing more is accepted.
func (w *Writer) Send(m Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	head, body := m.Split(w.tail)
	return w.queue(head, body, "}\n")
}

// SendLine queues JSON that is already encoded.
func (w *Writer) SendLine(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.queue(w.tail, line, "\n")
}

// queue takes head, which extends the tail, then body and end.
func (w *Writer) queue(head, body []byte, end string) error {
	defer w.signal()
	if w.err == nil && w.backlog > maxBacklog {
		w.err = ErrBacklog
	}
	if w.err != nil {
		return w.err
	}
	w.backlog += len(head) - len(w.tail) + len(body)
	if len(body) >= largeBody {
		w.chunks, head, body = append(w.chunks, head, body), nil, nil
	}
	w.tail = append(append(head, body...), end...)
	return nil
}

// Close accepts no more messages. Those already queued are still written.
func (w *Writer) Close() {
	w.fail(io.ErrClosedPipe)
	w.signal()
}

// Done is closed once nothing more will be written.
func (w *Writer) Done() <-chan struct{} { return w.done }

func (w *Writer) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Writer) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
}

func (w *Writer) run() {
	defer close(w.done)
	var spare []byte
	for range w.wake {
		w.mu.Lock()
		chunks, tail, closed := w.chunks, w.tail, w.err != nil
		w.chunks, w.tail, w.backlog = nil, spare[:0], 0
		w.mu.Unlock()

		for _, chunk := range chunks {
			closed = !w.write(chunk) || closed
		}
		if !w.write(tail) || closed {
			return
		}
		if spare = tail; cap(spare) > 1<<20 {
			spare = nil
		}
	}
}

func (w *Writer) write(chunk []byte) bool {
	if len(chunk) == 0 {
		return true
	}
	_, err := w.out.Write(chunk)
	if err != nil {
		w.fail(err)
	}
	return err == nil
}
