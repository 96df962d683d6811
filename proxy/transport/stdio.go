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

// stdioServer serves one client on a pair of streams.
type stdioServer struct {
	session   Session
	out       *wire.Writer
	failed    chan error
	workers   workers
	pipelined atomic.Bool // the first message came with a second, or is the only one
}

// ServeStdio serves one client until its input ends, ctx ends, or it stops reading.
func ServeStdio(ctx context.Context, host Host, in io.Reader, out io.Writer, maxMessage func() int) error {
	defer restoreBlocking(in, out)
	s := &stdioServer{out: wire.NewWriter(quick(out)), failed: make(chan error, 2), workers: workers{idle: make(chan func())}}
	s.session = host.Open("", s)
	defer s.close(context.Background(), closeGrace)
	began := time.Now()
	go func() { s.fail(s.read(wire.NewReader(quick(in), maxMessage))) }()
	select {
	case <-ctx.Done():
		return nil
	case <-s.out.Done():
		return nil
	case err := <-s.failed:
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	grace := answerGrace
	if isFile(in) || s.pipelined.Load() && time.Since(began) < scriptWindow {
		grace = scriptGrace
	}
	answering, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if await(answering, s.workers.busy) {
		s.close(answering, grace)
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
func (s *stdioServer) close(ctx context.Context, grace time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	s.session.Close()
	await(ctx, s.workers.running.Load)
	s.out.Close(ctx, grace)
}

func (s *stdioServer) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}

// Send implements Sink.
func (s *stdioServer) Send(m wire.Message) error {
	send := s.out.Send
	if s.workers.busy() <= 1 {
		send = s.out.SendAlone
	}
	err := send(m)
	if errors.Is(err, wire.ErrBacklog) {
		s.fail(err)
	}
	return err
}

func (s *stdioServer) read(lines *wire.Reader) error {
	defer close(s.workers.idle)
	var oversize *wire.OversizeError
	for read := 0; ; read++ {
		line, err := lines.Next()
		if read == 0 && lines.Buffered() || read == 1 && errors.Is(err, io.EOF) {
			s.pipelined.Store(true)
		}
		switch {
		case err == nil && wire.IsArray(line):
			s.workers.run(s.acceptBatch(line))
		case err == nil:
			s.workers.run(s.accept(line, s))
		case errors.As(err, &oversize):
			s.reject(wire.Errorf(wire.CodeInvalidRequest, "%v", err), oversize.ID, oversize.Response, s)
		default:
			return err
		}
	}
}

func (s *stdioServer) accept(line []byte, out Sink) (finish func()) {
	m, err := wire.ParseStrict(line)
	if err == nil {
		finish = s.session.Accept(context.Background(), m, out)
		if finish != nil && m.Method == "subscriptions/listen" {
			return s.workers.endless(finish)
		}
		return finish
	}
	if notification := m.Method != "" && m.ID == nil && err.Code == wire.CodeInvalidParams; !notification {
		s.reject(err, m.ID, m.Method == "" && wire.LooksLikeResponse(line), out)
	}
	return nil
}

// reject gives the error to whoever waits on the message: the client for a
// request, and the session for a response, whose id is none of the client's.
func (s *stdioServer) reject(err *wire.Error, id []byte, response bool, out Sink) {
	if auditor, ok := s.session.(Auditor); ok {
		auditor.Rejected(err)
	}
	if response {
		s.session.Accept(context.Background(), err.Reply(id), out)
	} else {
		_ = out.Send(err.Reply(id))
	}
}
