package ipc

import (
	"cmp"
	"slices"
)

// MergeServers gives one entry for each server name. Where several proxies run
// a server, counts add up, and state and latency are those of the worst.
func MergeServers(proxies []State) (merged []Server) {
	health := []string{ServerDown, ServerLogin, ServerStarting, ServerReady, ServerIdle}
	for _, proxy := range proxies {
		for _, s := range proxy.Servers {
			i := slices.IndexFunc(merged, func(m Server) bool { return m.Name == s.Name })
			if i < 0 {
				merged = append(merged, s)
				continue
			}
			m := merged[i]
			if slices.Index(health, s.State) < slices.Index(health, m.State) {
				m, s = s, m
			}
			m.Restarts, m.Calls = m.Restarts+s.Restarts, m.Calls+s.Calls
			m.Tools, m.P50, m.P95, m.Max = max(m.Tools, s.Tools), max(m.P50, s.P50), max(m.P95, s.P95), max(m.Max, s.Max)
			m.BreakerOpen, m.Slow = m.BreakerOpen || s.BreakerOpen, m.Slow || s.Slow
			m.Sandbox = mergeSandboxes(m.Sandbox, s.Sandbox)
			merged[i] = m
		}
	}
	return merged
}

// mergeSandboxes returns a, or else b, with the traffic of both.
func mergeSandboxes(a, b *Sandbox) *Sandbox {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	both := *a
	both.Traffic = slices.Clone(a.Traffic)
	for _, traffic := range b.Traffic {
		both.Traffic = AddTraffic(both.Traffic, traffic)
	}
	return &both
}

// AddTraffic adds to the sum for a host, in place. Past a hundred, further hosts share one sum.
func AddTraffic(sums []Traffic, more Traffic) []Traffic {
	const maxHosts = 100
	at := slices.IndexFunc(sums, func(sum Traffic) bool { return sum.Host == more.Host })
	switch {
	case at >= 0:
	case len(sums) < maxHosts:
		return append(sums, more)
	case len(sums) == maxHosts:
		more.Host = "other hosts"
		return append(sums, more)
	default:
		at = maxHosts
	}
	sums[at].Connections += more.Connections
	sums[at].Refused += more.Refused
	sums[at].Sent += more.Sent
	sums[at].Received += more.Received
	return sums
}

// Connected reports whether one of proxies has the session with this id.
func Connected(proxies []State, session string) bool {
	return slices.ContainsFunc(proxies, func(p State) bool {
		return slices.ContainsFunc(p.Sessions, func(s Session) bool { return s.ID == session })
	})
}
