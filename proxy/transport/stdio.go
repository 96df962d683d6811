package transport

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"spine/proxy/wire"
)

const (
	// How long the end of a session waits for calls in flight, and then for
	// the client to read the last answers.
	answerGrace = 50 * time.Millisecond
	closeGrace  = 40 * time.Millisecond
	// A file, or input that does not wait for its first answer and ends within
	// scriptWindow, is a script's. Its requests get scriptGrace to finish.
	scriptWindow = 250 * time.Millisecond
	scriptGrace  = time.Minute
)

// stdioFront serves one client on a pair of streams.
type stdioFront struct {
	session   Session
	out       *wire.Writer
	failed    chan error
	workers   workers
	pipelined atomic.Bool // the first message came with a second, or is the only one
}

// ServeStdio serves one client until its input ends, ctx ends, or it stops reading.
func ServeStdio(ctx context.Context, host Host, in io.Reader, out io.Writer, maxMessage func() int) error {
	defer restoreBlocking(in, out)
	f := &stdioFront{out: wire.NewWriter(quick(out)), failed: make(chan error, 2), workers: workers{idle: make(chan func())}}
	f.session = host.Open("", f)
	defer f.close(context.Background(), closeGrace)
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
	answering, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if await(answering, f.workers.busy) {
		f.close(answering, grace)
	}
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

// close ends the session, which answers what is still open with an error, and
// gives the client some time to read it all.
func (f *stdioFront) close(ctx context.Context, grace time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	f.session.Close()
	await(ctx, f.workers.running.Load)
	f.out.Close(ctx, grace)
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
	if f.workers.busy() <= 1 {
		send = f.out.SendAlone
	}
	err := send(m)
	if errors.Is(err, wire.ErrBacklog) {
		f.fail(err)
	}
	return err
}

func (f *stdioFront) read(lines *wire.Reader) error {
	defer close(f.workers.idle)
	var oversize *wire.OversizeError
	for read := 0; ; read++ {
		line, err := lines.Next()
		if read == 0 && lines.Buffered() || read == 1 && errors.Is(err, io.EOF) {
			f.pipelined.Store(true)
		}
		switch {
		case err == nil && wire.IsArray(line):
			f.workers.run(f.acceptBatch(line))
		case err == nil:
			f.workers.run(f.accept(line, f))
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
		finish = f.session.Accept(context.Background(), m, out)
		if finish != nil && m.Method == "subscriptions/listen" {
			return f.workers.endless(finish)
		}
		return finish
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
