package ipc

import "slices"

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
			merged[i] = m
		}
	}
	return merged
}

// Connected reports whether one of proxies has the session with this id.
func Connected(proxies []State, session string) bool {
	return slices.ContainsFunc(proxies, func(p State) bool {
		return slices.ContainsFunc(p.Sessions, func(s Session) bool { return s.ID == session })
	})
}
