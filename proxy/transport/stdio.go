package transport

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/wire"
)

const (
	// How long the end of a session waits for calls in flight, and then for
	// each of its last steps.
	answerGrace = 50 * time.Millisecond
	closeGrace  = 20 * time.Millisecond
	// A file, or input that does not wait for its first answer and ends within
	// scriptWindow, is a script's. Its requests get scriptGrace to finish.
	scriptWindow = 250 * time.Millisecond
	scriptGrace  = time.Minute

	maxBatch       = 1000
	maxIdleWorkers = 64
)

// stdioFront serves one client on a pair of streams.
type stdioFront struct {
	session   Session
	out       *wire.Writer
	failed    chan error
	idle      chan func() // workers that wait for a request
	idling    atomic.Int32
	running   atomic.Int32 // requests; no WaitGroup, since the input may still be read when they are waited for
	pipelined atomic.Bool  // a second message came along with the first
}

// ServeStdio serves one client until its input ends, ctx ends, or it stops reading.
func ServeStdio(ctx context.Context, host Host, in io.Reader, out io.Writer, maxMessage func() int) error {
	defer restoreBlocking(in, out)
	f := &stdioFront{out: wire.NewWriter(quick(out)), failed: make(chan error, 2), idle: make(chan func())}
	f.session = host.Open("", f)
	defer f.close()
	began := time.Now()
	go func() { f.fail(f.read(wire.NewReader(quick(in), maxMessage))) }()
	select {
	case <-ctx.Done():
		return nil
	case <-f.out.Done():
		return nil
	case err := <-f.failed:
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	grace := answerGrace
	if isFile(in) || f.pipelined.Load() && time.Since(began) < scriptWindow {
		grace = scriptGrace
	}
	waitAtMost(ctx, grace, func() {
		f.awaitRequests()
		f.out.Close()
		<-f.out.Done()
	})
	return nil
}

func isFile(in io.Reader) bool {
	file, ok := in.(fs.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// close ends the session, which answers what is still open with an error.
func (f *stdioFront) close() {
	f.session.Close()
	waitAtMost(context.Background(), closeGrace, f.awaitRequests)
	f.out.Close()
	waitAtMost(context.Background(), closeGrace, func() { <-f.out.Done() })
}

func (f *stdioFront) awaitRequests() {
	for f.running.Load() > 0 {
		time.Sleep(time.Millisecond)
	}
}

func waitAtMost(ctx context.Context, limit time.Duration, wait func()) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	go func() {
		defer cancel()
		wait()
	}()
	<-ctx.Done()
}

func (f *stdioFront) fail(err error) {
	select {
	case f.failed <- err:
	default:
	}
}

// Send implements Sink.
func (f *stdioFront) Send(m wire.Message) error {
	send := f.out.Send
	if f.running.Load() <= 1 {
		send = f.out.SendAlone
	}
	err := send(m)
	if errors.Is(err, wire.ErrBacklog) {
		f.fail(err)
	}
	return err
}

func (f *stdioFront) read(lines *wire.Reader) error {
	defer close(f.idle)
	var oversize *wire.OversizeError
	for first := true; ; first = false {
		line, err := lines.Next()
		if first {
			f.pipelined.Store(lines.Buffered())
		}
		switch {
		case err == nil && wire.IsArray(line):
			f.run(f.acceptBatch(line))
		case err == nil:
			f.run(f.accept(line, f))
		case errors.As(err, &oversize):
			f.reject(wire.Errorf(wire.CodeInvalidRequest, "%v", err), oversize.ID, oversize.Response, f)
		default:
			return err
		}
	}
}

func (f *stdioFront) accept(line []byte, out Sink) (finish func()) {
	m, err := wire.ParseStrict(line)
	if err == nil {
		return f.session.Accept(context.Background(), m, out)
	}
	if notification := m.Method != "" && m.ID == nil && err.Code == wire.CodeInvalidParams; !notification {
		f.reject(err, m.ID, m.Method == "" && wire.LooksLikeResponse(line), out)
	}
	return nil
}

// reject gives the error to whoever waits on the message: the client for a
// request, and the session for a response, whose id is none of the client's.
func (f *stdioFront) reject(err *wire.Error, id []byte, response bool, out Sink) {
	if auditor, ok := f.session.(Auditor); ok {
		auditor.Rejected(err)
	}
	if response {
		f.session.Accept(context.Background(), err.Reply(id), out)
	} else {
		_ = out.Send(err.Reply(id))
	}
}

// acceptBatch answers the requests of a batch together.
func (f *stdioFront) acceptBatch(line []byte) (finish func()) {
	var lines [][]byte
	for part := range wire.Elements(line) {
		if lines = append(lines, part); len(lines) > maxBatch {
			f.reject(wire.Errorf(wire.CodeInvalidRequest, "a batch holds at most %d messages", maxBatch), nil, false, f)
			return nil
		}
	}
	if err := wire.Check(line); err != nil || len(lines) == 0 {
		return f.accept(line, f) // which says what is wrong
	}
	responses := &batch{Sink: f}
	var requests sync.WaitGroup
	for _, line := range lines {
		if finish := f.accept(line, responses); finish != nil {
			requests.Go(finish)
		}
	}
	return func() {
		if requests.Wait(); len(responses.encoded) > 0 {
			_ = f.out.SendLine(wire.Array(responses.encoded...))
		}
	}
}

// batch collects responses, and passes other messages on.
type batch struct {
	Sink
	mu      sync.Mutex
	encoded [][]byte
}

func (b *batch) Send(m wire.Message) error {
	if !m.IsResponse() {
		return b.Sink.Send(m)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.encoded = append(b.encoded, m.Encode(nil))
	return nil
}

// run finishes a request on a worker, whose stack has already grown to the
// depth of the chain.
func (f *stdioFront) run(finish func()) {
	if finish == nil {
		return
	}
	f.running.Add(1)
	select {
	case f.idle <- finish:
	default:
		go f.work(finish)
	}
}

func (f *stdioFront) work(finish func()) {
	for finish != nil {
		finish()
		f.running.Add(-1)
		if finish = nil; f.idling.Add(1) <= maxIdleWorkers {
			finish = <-f.idle
		}
		f.idling.Add(-1)
	}
}
