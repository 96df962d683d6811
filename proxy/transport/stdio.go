package transport

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"spine/proxy/wire"
)

// How long the end of a session waits for calls in flight, and then for the
// client to read the last answers.
const (
	answerGrace = 80 * time.Millisecond
	flushGrace  = 30 * time.Millisecond
)

// stdioFront serves one client on a pair of streams.
type stdioFront struct {
	session  Session
	out      *wire.Writer
	failed   chan error
	idle     chan func() // workers that wait for a request
	inFlight sync.WaitGroup
}

// ServeStdio serves one client until its input ends, ctx ends, or it stops reading.
func ServeStdio(ctx context.Context, host Host, in io.Reader, out io.Writer, maxMessage func() int) error {
	f := &stdioFront{out: wire.NewWriter(out), failed: make(chan error, 2), idle: make(chan func())}
	f.session = host.Open("", f)
	defer f.close()
	go func() { f.fail(f.read(wire.NewReader(in, maxMessage))) }()
	select {
	case <-ctx.Done():
	case <-f.out.Done():
	case err := <-f.failed:
		if !errors.Is(err, io.EOF) {
			return err
		}
		waitAtMost(answerGrace, f.inFlight.Wait)
	}
	return nil
}

func (f *stdioFront) close() {
	f.session.Close()
	f.out.Close()
	waitAtMost(flushGrace, func() { <-f.out.Done() })
}

func waitAtMost(limit time.Duration, wait func()) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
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
	err := f.out.Send(m)
	if errors.Is(err, wire.ErrBacklog) {
		f.fail(err)
	}
	return err
}

func (f *stdioFront) read(lines *wire.Reader) error {
	defer close(f.idle)
	var oversize *wire.OversizeError
	for {
		switch line, err := lines.Next(); {
		case err == nil && wire.IsArray(line):
			f.run(f.acceptBatch(line))
		case err == nil:
			f.run(f.accept(line, f))
		case errors.As(err, &oversize):
			_ = f.Send(wire.Errorf(wire.CodeInvalidRequest, "%v", err).Reply(oversize.ID))
		default:
			return err
		}
	}
}

func (f *stdioFront) accept(line []byte, out Sink) (finish func()) {
	m, err := wire.ParseStrict(line)
	switch {
	case err == nil:
		return f.session.Accept(context.Background(), m, out)
	case m.IsResponse() && m.Method == "":
	case m.Method != "" && m.ID == nil && err.Code == wire.CodeInvalidParams:
	default: // the two cases above are never answered
		_ = out.Send(err.Reply(m.ID))
	}
	return nil
}

// acceptBatch answers the requests of a batch together.
func (f *stdioFront) acceptBatch(line []byte) (finish func()) {
	lines := slices.Collect(wire.Elements(line))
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
	f.inFlight.Add(1)
	select {
	case f.idle <- finish:
	default:
		go func() {
			for ok := true; ok; finish, ok = <-f.idle {
				finish()
				f.inFlight.Done()
			}
		}()
	}
}
