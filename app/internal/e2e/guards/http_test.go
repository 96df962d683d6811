package guards

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/wait"
)

// serveHTTP starts spine serve --http on loopback, and returns a way to send
// it a request of the modern revision.
func serveHTTP(t *testing.T, h *harness.Home) func(method string, params object) string {
	address, client := h.Listen("--no-auth").URL, http.Client{Timeout: wait.Patience}
	return func(method string, params object) string {
		body, _ := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": harness.Modern(object{}, params)})
		request, _ := http.NewRequest(http.MethodPost, address, bytes.NewReader(body))
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {method}, "Mcp-Name": {params["name"].(string)},
		}
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return string(answer)
	}
}
