package configs

import "testing"

func TestGoogleIsKnownByItsHosts(t *testing.T) {
	for address, want := range map[string]string{
		"https://bigquery.googleapis.com/mcp": "offline", "https://gmailmcp.googleapis.com/mcp/v1": "offline",
		"https://storage.googleapis.com/bucket/mcp": "", "https://a.googleapis.com.example.com/mcp": "",
	} {
		server := Default().WithProfileParams(Server{Transport: TransportHTTP, URL: address})
		if got := server.OAuth.Params["access_type"]; got != want {
			t.Errorf("%s: access_type is %q", address, got)
		}
	}
}
