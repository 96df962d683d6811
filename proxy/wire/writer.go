package wire

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"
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
	writing bool
	err     error
}

// Eager is an io.Writer that can also write without waiting.
type Eager interface {
	// TryWrite returns how much it wrote. It leaves any error to Write.
	TryWrite(p []byte) int
}

// NewWriter starts a Writer, which runs until Close or a failed write.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go w.run()
	return w
}

// Send queues m. After an error nothing more is accepted.
func (w *Writer) Send(m Message) error { return w.send(m, false) }

// SendAlone is Send for a message that no other is likely to join. If it can
// be written without waiting it is, which saves waking a thread.
func (w *Writer) SendAlone(m Message) error { return w.send(m, true) }

func (w *Writer) send(m Message, alone bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	head, body := m.Split(w.tail)
	if err := w.queue(head, body, "}\n"); err != nil {
		return err
	}
	if eager, ok := w.out.(Eager); ok && alone && !w.writing && w.chunks == nil {
		w.tail = w.tail[:copy(w.tail, w.tail[eager.TryWrite(w.tail):])]
		w.backlog = len(w.tail)
		if w.backlog == 0 {
			return nil
		}
	}
	w.signal()
	return nil
}

// SendLine queues JSON that is already encoded.
func (w *Writer) SendLine(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.signal()
	return w.queue(w.tail, line, "\n")
}

// queue takes head, which extends the tail, then body and end.
func (w *Writer) queue(head, body []byte, end string) error {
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

// Close accepts no more messages. Those already queued are still written, and
// it waits for that until timeout has passed or ctx has ended.
func (w *Writer) Close(ctx context.Context, timeout time.Duration) {
	w.fail(io.ErrClosedPipe)
	w.signal()
	select {
	case <-w.done:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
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
		runtime.Gosched() // so that calls which are about to finish share the write
		w.mu.Lock()
		chunks, tail, closed := w.chunks, w.tail, w.err != nil
		w.chunks, w.tail, w.backlog, w.writing = nil, spare[:0], 0, true
		w.mu.Unlock()

		for _, chunk := range chunks {
			closed = !w.write(chunk) || closed
		}
		if !w.write(tail) || closed {
			return
		}
		w.mu.Lock()
		w.writing = false
		w.mu.Unlock()
		spare = tail
		if cap(spare) > 1<<20 {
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
