package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"spine/ipc"
	"spine/proxy/transport"
	"spine/store/event"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// stableAfter is the uptime after which earlier failures no longer count.
	stableAfter = 30 * time.Second
	// handoverWait is a little more than a server gets to stop.
	handoverWait = 5 * time.Second
)

// Planned ends of a connection.
var (
	errIdle    = errors.New("it was idle")
	errRestart = errors.New("it is being restarted")
	// errRestartAsked is a person's wish, and so holds for the other windows too.
	errRestartAsked = fmt.Errorf("%w", errRestart)
)

var errHung = errors.New("it has stopped answering")

// supervise keeps the server connected until it is retired.
func (s *Server) supervise() {
	defer close(s.stopped)
	s.awaitPredecessor()
	for pause := time.Duration(0); s.awaitTurn(pause); {
		c, err := s.connect()
		if err == nil {
			err = s.serve(c)
		}
		pause = s.down(err, c != nil)
		if c != nil {
			s.disconnect(c, err)
		}
	}
}

// awaitPredecessor lets the server that this one replaces release its ports and locks,
// unless that is still finishing calls.
func (s *Server) awaitPredecessor() {
	if old := s.predecessor; old != nil {
		within(s.ctx, handoverWait, old.stopped)
	}
	s.predecessor = nil
}

// awaitTurn waits for the next attempt: the end of the pause or, for a lazy
// server with a known catalog, its next use. A demand cuts either short.
func (s *Server) awaitTurn(pause time.Duration) bool {
	for paused := time.After(pause); s.ctx.Err() == nil; {
		var due, resting bool
		s.update(func() {
			due = s.demanded || paused == nil && s.wanted()
			if due && (s.state == ipc.ServerIdle || s.err == nil) {
				s.state = ipc.ServerStarting
			}
			resting = !due && paused == nil && s.state != ipc.ServerIdle && s.state != ipc.ServerLogin
			if resting {
				s.state = ipc.ServerIdle
			}
		})
		if due || resting {
			s.pool.deps.Changed()
		}
		if due {
			return true
		}
		select {
		case <-paused:
			paused = nil
		case <-s.poked:
		case <-s.ctx.Done():
		}
	}
	return false
}

// serve puts c to use, and returns why that ended.
func (s *Server) serve(c *conn) error {
	suits := true
	s.update(func() {
		suits = c.suits(s.pool.hello.Load())
		if !suits {
			s.trust = trustOtherClient
			return
		}
		s.attempts++
		if s.err != nil {
			s.restarts++
		}
		s.conn.Store(c)
		s.state, s.err, s.breakerOpen = ipc.ServerReady, nil, false
		s.demanded = false
	})
	if !suits {
		return errRestart
	}
	s.report(slog.LevelInfo, event.ServerConnect, fmt.Sprintf("connected in revision %s, with %d tools", c.revision(), s.Catalog().count(Tools)))
	go s.keepFresh(c)
	s.pool.running.Go(func() { s.noteListed(c) })

	began := time.Now()
	defer func() {
		if time.Since(began) > stableAfter {
			s.failures.Store(0)
		}
	}()
	for {
		idle, err := s.review(c)
		if err != nil {
			return err
		}
		select {
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		case <-s.ctx.Done():
			c.examine()
			return ErrRetired
		case <-s.poked:
		case <-idle:
		}
	}
}

// review returns the reason to end c, if there is one. For a server that does
// not stay, it also says when to look again.
func (s *Server) review(c *conn) (<-chan time.Time, error) {
	s.mu.Lock()
	restart := s.restartNow
	s.restartNow, s.demanded = false, false
	if restart {
		s.restarts++
	}
	s.mu.Unlock()
	settings := s.settings.Load()
	switch {
	case restart:
		return nil, errRestartAsked
	case c.misplaced():
		return nil, errMoved
	case s.failures.Load() >= int64(settings.BreakerThreshold) && c.timedOut.Swap(false) && !c.alive():
		return nil, errHung
	case s.stays():
		return nil, nil
	}
	left := s.idleLeft(c)
	if left <= 0 {
		c.examine()
	}
	if left <= 0 && !s.stays() && c.rest() {
		return nil, errIdle
	}
	return time.After(left), nil
}

// down records why a connection or an attempt ended, and returns the backoff.
func (s *Server) down(err error, wasUp bool) time.Duration {
	planned := s.ctx.Err() != nil || errors.Is(err, errIdle) || errors.Is(err, errRestart) ||
		wasUp && errors.Is(err, transport.ErrSessionExpired)
	if !planned {
		s.failures.Add(1)
		if s.onStdio() {
			err = s.health.explain(err)
		}
	}
	failures, news := s.failures.Load(), wasUp
	s.update(func() {
		s.conn.Store(nil)
		if !wasUp {
			s.attempts++
			s.demanded = false
		}
		if planned {
			s.state = ipc.ServerIdle
			if errors.Is(err, errRestart) {
				s.demanded = true
			}
			return
		}
		news = news || s.err == nil || s.err.Error() != err.Error()
		s.state, s.err = ipc.ServerDown, err
		if errors.Is(err, transport.ErrLoginNeeded) {
			s.state = ipc.ServerLogin
		}
		s.breakerOpen = failures >= int64(s.settings.Load().BreakerThreshold)
		if s.breakerOpen && (s.onStdio() || !errors.Is(err, transport.ErrUnreachable)) { // an address may be back at any moment, and is cheap to try
			s.nextTrial = time.Now().Add(trialInterval)
		}
	})
	switch {
	case planned && wasUp:
		s.report(slog.LevelDebug, event.ServerDisconnect, err.Error())
	case !planned && news:
		s.report(slog.LevelError, event.ServerDisconnect, err.Error())
	default:
		s.pool.deps.Changed()
	}
	if planned {
		return 0
	}
	return backoff(failures)
}

func backoff(failures int64) time.Duration {
	return min(maxBackoff, firstBackoff<<min(max(failures-1, 0), 10))
}

// disconnect closes c. Calls that can still be answered are waited for, unless
// spine is shutting down.
func (s *Server) disconnect(c *conn, cause error) {
	if c.busy() && s.pool.ctx.Err() == nil && (s.ctx.Err() != nil || !s.onStdio() || errors.Is(cause, errMoved)) {
		s.pool.running.Go(func() {
			c.drain(s.pool.ctx)
			c.close(cause)
		})
		return
	}
	c.close(cause)
}

func (s *Server) report(level slog.Level, eventType, message string) {
	slog.Log(context.Background(), level, "server "+s.Name+": "+message)
	s.pool.deps.Record(event.Event{Type: eventType, Server: s.Name, Message: message})
	s.pool.deps.Changed()
}
