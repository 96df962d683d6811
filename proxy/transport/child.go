package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"spine/proxy/transport/process"
	"spine/proxy/wire"
)

// drainGrace is how long the last words of a server that exited may take to
// arrive. Its children may hold its pipes open for ever.
const drainGrace = 50 * time.Millisecond

// childConn is a server on stdio.
type childConn struct {
	child  *process.Child
	writer *wire.Writer
}

// Spawn starts a server on stdio. Each line of its stderr goes to stderr.
func Spawn(spec process.Spec, maxMessage func() int, receiver Receiver, stderr func(line string)) (Conn, error) {
	child, err := process.Start(spec)
	if err != nil {
		return nil, err
	}
	conn := &childConn{child: child, writer: wire.NewWriter(quick[io.Writer](child.Stdin))}
	outputEnded, stderrEnded := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(outputEnded)
		receiveLines(wire.NewReader(quick[io.Reader](child.Stdout), maxMessage), receiver)
	}()
	go func() {
		defer close(stderrEnded)
		drainLines(child.Stderr, stderr)
	}()
	go func() {
		select {
		case <-child.Exited():
		case <-outputEnded:
		case <-conn.writer.Done():
		}
		cause := errors.New("it closed its input or output")
		if endsSoon(child.Exited()) {
			cause = fmt.Errorf("it exited (%w)", child.Status())
			endsSoon(outputEnded)
			endsSoon(stderrEnded)
		}
		receiver.Lost(cause)
	}()
	return conn, nil
}

func endsSoon(ended <-chan struct{}) bool {
	select {
	case <-ended:
		return true
	case <-time.After(drainGrace):
		return false
	}
}

func receiveLines(lines *wire.Reader, receiver Receiver) {
	var oversize *wire.OversizeError
	for {
		switch line, err := lines.Next(); {
		case err == nil:
			receiver.Receive(line, nil)
		case errors.As(err, &oversize):
			receiver.Dropped(oversize)
		default:
			return
		}
	}
}

// drainLines passes on the first 4 KiB of each line.
func drainLines(in io.Reader, each func(string)) {
	lines := bufio.NewReader(in)
	for continued := false; ; {
		line, cut, err := lines.ReadLine()
		if err != nil {
			return
		}
		if text := string(line); !continued && strings.TrimSpace(text) != "" {
			each(text)
		}
		continued = cut
	}
}

func (c *childConn) Send(_ context.Context, m Outgoing) error {
	send := c.writer.Send
	if m.Alone {
		send = c.writer.SendAlone
	}
	if err := send(m.Message); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return nil
}

func (c *childConn) PID() int { return c.child.PID }

func (c *childConn) Close() error {
	c.writer.Close(context.Background(), 10*time.Millisecond) // a last cancellation may still be on its way out
	c.child.Stop()
	return nil
}
