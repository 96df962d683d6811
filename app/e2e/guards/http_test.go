package guards

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"spine/app/e2e/harness"
)

// serveHTTP starts spine serve --http on loopback, and returns a way to send
// it a request of the modern revision.
func serveHTTP(t *testing.T, h *harness.Home) func(method string, params object) string {
	command := h.Command("serve", "--http", "127.0.0.1:0", "--no-auth")
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	var address string
	harness.Eventually(t, "the HTTP address", func() bool {
		for _, proxy := range proxies(h).Look(t.Context()) {
			if proxy.PID == command.Process.Pid {
				address = proxy.Address
			}
		}
		return address != ""
	})
	address = "http://" + strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/mcp") + "/mcp"
	return func(method string, params object) string {
		body, _ := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": harness.Modern(object{}, params)})
		request, _ := http.NewRequest(http.MethodPost, address, bytes.NewReader(body))
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {method}, "Mcp-Name": {params["name"].(string)},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return string(answer)
	}
}
