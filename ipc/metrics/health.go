package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"spine/ipc"
)

// health collects the state of the servers at the moment of a scrape.
type health struct {
	servers                            func() []ipc.Server
	state, up, slow, breaker, restarts *prometheus.Desc
}

func newHealth(servers func() []ipc.Server) *health {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, append([]string{"server"}, labels...), nil)
	}
	return &health{
		servers:  servers,
		state:    describe("spine_server_state", "1 for the state that a server is in, and 0 for the others.", "state"),
		up:       describe("spine_server_up", "1 if a server is ready, or idle until its next call."),
		slow:     describe("spine_server_slow", "1 if a server is slower than latency.warn_seconds."),
		breaker:  describe("spine_server_breaker_open", "1 if a server's circuit breaker is open."),
		restarts: describe("spine_server_restarts_total", "Restarts of a server by the proxies that are running."),
	}
}

func (h *health) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{h.state, h.up, h.slow, h.breaker, h.restarts} {
		out <- description
	}
}

func (h *health) Collect(out chan<- prometheus.Metric) {
	flag := func(description *prometheus.Desc, set bool, labels ...string) {
		value := 0.0
		if set {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	for _, server := range h.servers() {
		name := label(server.Name)
		for _, state := range []string{ipc.ServerStarting, ipc.ServerReady, ipc.ServerIdle, ipc.ServerDown, ipc.ServerLogin} {
			flag(h.state, server.State == state, name, state)
		}
		flag(h.up, server.State == ipc.ServerReady || server.State == ipc.ServerIdle, name)
		flag(h.slow, server.Slow, name)
		flag(h.breaker, server.BreakerOpen, name)
		out <- prometheus.MustNewConstMetric(h.restarts, prometheus.CounterValue, float64(server.Restarts), name)
	}
}
