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
	rowInterval    = time.Minute
	updateInterval = time.Second
)

func describe(sums []ipc.Traffic) string {
	var hosts []string
	for _, sum := range sums {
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
	if !g.updateDue {
		g.updateDue = true
		time.AfterFunc(updateInterval, g.tellWatchers)
	}
	g.totals, g.unrecorded = ipc.AddTraffic(g.totals, traffic), ipc.AddTraffic(g.unrecorded, traffic)
	g.mu.Unlock()
	if g.stage.closed.Load() {
		g.recordTraffic()
	}
}

func (g *Gate) tellWatchers() {
	g.mu.Lock()
	g.updateDue = false
	g.mu.Unlock()
	g.stage.deps.Changed()
}

func (g *Gate) recordTraffic() {
	g.mu.Lock()
	due := g.unrecorded
	g.unrecorded = nil
	g.mu.Unlock()
	if due != nil {
		g.stage.deps.Record(event.Event{Type: event.ServerTraffic, Server: g.server, Message: describe(due)})
	}
}

func (g *Gate) traffic() []ipc.Traffic {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.totals)
}
