package gates

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"spine/ipc"
	"spine/store/event"
)

const (
	// How long traffic is summed for a row of the trail, and for watchers.
	rowInterval  = time.Minute
	newsInterval = time.Second
	// maxHosts are told apart. The rest are summed as otherHosts.
	maxHosts   = 100
	otherHosts = "other hosts"
)

// sums is traffic by host, in the order of first use.
type sums []ipc.Traffic

func (s *sums) add(traffic ipc.Traffic) {
	at := slices.IndexFunc(*s, func(sum ipc.Traffic) bool { return sum.Host == traffic.Host })
	switch {
	case at >= 0:
	case len(*s) < maxHosts:
		at, *s = len(*s), append(*s, ipc.Traffic{Host: traffic.Host})
	case len(*s) == maxHosts:
		at, *s = maxHosts, append(*s, ipc.Traffic{Host: otherHosts})
	default:
		at = maxHosts
	}
	sum := &(*s)[at]
	sum.Connections += traffic.Connections
	sum.Refused += traffic.Refused
	sum.Sent += traffic.Sent
	sum.Received += traffic.Received
}

func (s sums) String() string {
	var hosts []string
	for _, sum := range s {
		var parts []string
		if sum.Connections > 0 {
			parts = append(parts, english.Plural(sum.Connections, "connection", ""))
		}
		if sum.Sent+sum.Received > 0 {
			parts = append(parts, humanize.Bytes(uint64(sum.Sent))+" sent", humanize.Bytes(uint64(sum.Received))+" received")
		}
		if sum.Refused > 0 {
			parts = append(parts, fmt.Sprint(sum.Refused, " refused"))
		}
		hosts = append(hosts, sum.Host+": "+strings.Join(parts, ", "))
	}
	return strings.Join(hosts, "; ")
}

// Carried implements sandbox.Gate.
func (g *Gate) Carried(traffic ipc.Traffic) {
	g.mu.Lock()
	if g.unrecorded == nil {
		time.AfterFunc(rowInterval, g.recordTraffic)
	}
	if !g.newsDue {
		g.newsDue = true
		time.AfterFunc(newsInterval, g.tellWatchers)
	}
	g.totals.add(traffic)
	g.unrecorded.add(traffic)
	g.mu.Unlock()
	if g.stage.closed.Load() {
		g.recordTraffic()
	}
}

func (g *Gate) tellWatchers() {
	g.mu.Lock()
	g.newsDue = false
	g.mu.Unlock()
	g.stage.deps.Changed()
}

func (g *Gate) recordTraffic() {
	g.mu.Lock()
	due := g.unrecorded
	g.unrecorded = nil
	g.mu.Unlock()
	if due != nil {
		g.stage.deps.Record(event.Event{Type: event.ServerTraffic, Server: g.server, Message: due.String()})
	}
}

func (g *Gate) traffic() []ipc.Traffic {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.totals)
}
