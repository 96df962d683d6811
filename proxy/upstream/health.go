package upstream

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"spine/ipc"
	"spine/proxy/host"
	"spine/proxy/transport"
	"spine/proxy/transport/process"
	"spine/store/event"
)

const (
	// The rolling window is the last windowCalls calls of the last windowTime.
	windowCalls = 1024
	windowTime  = 5 * time.Minute
	tailLines   = 100
	// statusInterval and slowInterval space out the news that calls and stderr make.
	statusInterval = time.Second
	slowInterval   = time.Minute
	maxSkipsLogged = 10
	// memoryInterval is how often a running server's memory is measured, while someone watches.
	memoryInterval = 5 * time.Second
)

type sample struct {
	at       time.Time
	duration time.Duration
}

// health is a server's recent latency and the tail of its stderr.
type health struct {
	mu        sync.Mutex
	samples   []sample // a ring
	next      int
	lastSlow  time.Time
	tail      []string
	thisRun   int // how many lines the current process has written
	skipped   int
	updateDue bool
	memory    int64
	measured  time.Time
}

func (s *Server) observe(now time.Time, duration time.Duration) {
	h, limit := &s.health, s.pool.config.Load().Latency.Warn.Duration()
	h.mu.Lock()
	if len(h.samples) < windowCalls {
		h.samples = append(h.samples, sample{})
	}
	h.samples[h.next], h.next = sample{now, duration}, (h.next+1)%windowCalls
	slow := limit > 0 && duration > limit && (h.lastSlow.IsZero() || now.Sub(h.lastSlow) > slowInterval)
	if slow {
		h.lastSlow = now
	}
	s.scheduleNews()
	h.mu.Unlock()
	if slow {
		s.report(slog.LevelWarn, event.Latency, fmt.Sprintf("a call took %v, and latency.warn_seconds is %v", duration.Round(time.Millisecond), limit))
	}
}

// scheduleNews tells watchers soon. The caller holds the lock of health.
func (s *Server) scheduleNews() {
	if h := &s.health; !h.updateDue {
		h.updateDue = true
		time.AfterFunc(statusInterval, func() {
			h.mu.Lock()
			h.updateDue = false
			h.mu.Unlock()
			s.pool.deps.Changed()
		})
	}
}

// heard keeps a line of the server's stderr.
func (s *Server) heard(line string) {
	if slog.Default().Enabled(context.Background(), slog.LevelDebug) {
		slog.Debug("server "+s.Name+" says", "line", line)
	}
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tail = append(h.tail[max(0, len(h.tail)+1-tailLines):], line)
	h.thisRun++
	s.scheduleNews()
}

func (h *health) newRun() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.thisRun, h.skipped, h.measured = 0, 0, time.Time{}
}

// unquote keeps the lines so far out of errors.
func (h *health) unquote() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.thisRun = 0
}

// worthLogging counts a stray line, so that a flood of them stays out of the log.
func (h *health) worthLogging() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.skipped++
	return h.skipped <= maxSkipsLogged
}

const stderrHeading = "; its stderr ends:\n"

// explain adds the last words of the current process to err.
func (h *health) explain(err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.tail[len(h.tail)-min(len(h.tail), h.thisRun, 12):]
	for size := len(strings.Join(last, "")); size > 1500 && len(last) > 1; last = last[1:] {
		size -= len(last[0])
	}
	if len(last) == 0 || strings.Contains(err.Error(), stderrHeading) {
		return err
	}
	return fmt.Errorf("%w%s%s", err, stderrHeading, strings.Join(last, "\n"))
}

// memory returns a recent measure of the process. Each new one has the watchers,
// if there are any, ask again when it is old.
func (s *Server) memory(pid int) int64 {
	h := &s.health
	h.mu.Lock()
	memory, old := h.memory, time.Since(h.measured) >= memoryInterval
	h.mu.Unlock()
	if !old {
		return memory
	}
	memory = process.Memory(pid)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.memory, h.measured = memory, time.Now()
	time.AfterFunc(memoryInterval, s.pool.deps.Changed)
	return memory
}

// Status describes the server for people, with secrets masked.
func (s *Server) Status() ipc.Server {
	status := ipc.Server{Name: s.Name, Transport: s.settings.Load().Transport, Tools: s.Catalog().count(Tools)}
	if catalog := s.Catalog(); catalog != nil {
		status.Revision = catalog.Revision
	}
	s.mu.Lock()
	status.State, status.Restarts, status.BreakerOpen = s.state, s.restarts, s.breakerOpen
	err := cmp.Or(s.err, s.toolsErr)
	s.mu.Unlock()
	if err != nil {
		status.Error = s.pool.deps.Mask(err.Error())
	}
	if c := s.conn.Load(); c != nil {
		if local, ok := c.transport.(transport.Local); ok {
			status.PID, status.Memory = local.PID(), s.memory(local.PID())
		}
		if link, ok := c.transport.(*host.Link); ok {
			status.Share, status.Windows = c.share, link.Roster().Windows
		}
	}

	var durations []time.Duration
	s.health.mu.Lock()
	for _, sample := range s.health.samples {
		if time.Since(sample.at) < windowTime {
			durations = append(durations, sample.duration)
		}
	}
	tail := strings.Join(s.health.tail, "\n")
	s.health.mu.Unlock()
	if tail != "" { // masked as a whole, since a key spans lines
		status.Stderr = strings.Split(s.pool.deps.Mask(tail), "\n")
	}
	if n := len(durations); n > 0 {
		slices.Sort(durations)
		status.Calls, status.P50, status.P95, status.Max = n, durations[(n-1)/2], durations[(n*95+99)/100-1], durations[n-1]
		limit := s.pool.config.Load().Latency.Warn.Duration()
		status.Slow = limit > 0 && status.P95 > limit
	}
	return status
}
