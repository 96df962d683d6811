package main

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const downloadSize = 256 << 20

// sandbox compares a server in spine's sandbox with the same server outside it,
// and with one in Anthropic's sandbox-runtime.
func (b *bench) sandbox() {
	small, _, _, _, _ := b.inputs.targets()
	site := website()
	defer site.Close()
	download := workload{title: "Download of 256 MiB on loopback", name: "download", params: object{"url": "http://" + site.Addr().String()}, results: [][]byte{encode(textResult("done"))}}
	folder, upstream := serverFolder(b.path("sandbox"), nil, small, download), b.path("upstream")
	entry := fmt.Sprintf("flow.trusted_destinations = [%q]\n", site.Addr()) + b.server("bench", folder)
	subjects := []subject{
		b.spine("spine", entry),
		b.spine("spine with a sandbox", entry+fmt.Sprintf("sandbox = { hosts = [%q] }\n", site.Addr())),
		b.spine("spine again", entry),
	}
	t := newTable("Sandbox", subjects, 0, 1, "Difference", "Target")
	if title := "Start to the first result"; wanted(title) {
		starting := append(subjects[:3:3], program("Direct", upstream, folder))
		if srt := installed("sandbox-runtime/node_modules/.bin/srt"); srt != "" {
			starting = append(starting, b.sandboxRuntime(srt, upstream, folder))
		}
		values := append(startUp(starting, hello, small), math.NaN())
		added, theirs := values[1]-values[0], values[4]-values[3]
		t.row(title, values[:3], duration, signed(added), atMost(added*1000, 10)+" (ms)")
		if !math.IsNaN(theirs) {
			t.row("The same, as a share of the "+duration(theirs)+" that sandbox-runtime adds", nil, nil, "", "", "", decimal(added/theirs), atMost(added/theirs, 0.5))
		}
	}
	if wanted(small.title) {
		values := latency(subjects, small)
		added, noise := values[1]-values[0], math.Abs(values[2]-values[0])
		t.row("A call of "+small.title, values, duration, signed(added), "none; two equal runs differ by "+duration(noise))
	}
	if wanted(download.title) {
		values := latency(subjects, download)
		share := values[0] / values[1]
		t.row(download.title, values, rate, decimal(share)+" of the rate", atLeast(share, 0.5))
	}
	t.end()
}

func signed(seconds float64) string {
	if seconds < 0 {
		return "-" + duration(-seconds)
	}
	return "+" + duration(seconds)
}

func rate(seconds float64) string { return fmt.Sprintf("%.0f MiB/s", downloadSize/seconds/(1<<20)) }

// website serves downloadSize bytes on loopback.
func website() net.Listener {
	listener, block := must(net.Listen("tcp", "127.0.0.1:0")), make([]byte, 1<<20)
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(downloadSize))
		for range downloadSize / len(block) {
			_, _ = w.Write(block) // the server reports a short body
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener
	return listener
}

func (b *bench) sandboxRuntime(srt, upstream, folder string) subject {
	settings := b.path("srt.json")
	check(os.WriteFile(settings, encode(object{
		"filesystem": object{"denyRead": []string{}, "allowWrite": []string{folder}, "denyWrite": []string{}},
		"network":    object{"allowedDomains": []string{"example.com"}, "deniedDomains": []string{}},
	}), 0o600))
	return subject{name: "sandbox-runtime", command: func() *exec.Cmd {
		command := exec.Command(srt, "--settings", settings, upstream, folder)
		command.Dir = folder
		command.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+":"+filepath.Join(os.Getenv("TEST_PEERS"), "bubblewrap/bin"))
		return command
	}}
}
