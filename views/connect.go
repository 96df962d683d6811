package views

import (
	"encoding/json"

	"spine/views/widget"
)

// Endpoint is where a proxy serves HTTP.
type Endpoint struct{ URL, Token string }

// OpenConnect shows how to connect a client to the proxy that the cockpit started.
func (e *Env) OpenConnect(endpoint Endpoint) {
	type object = map[string]any
	entry, _ := json.MarshalIndent(object{"mcpServers": object{"spine": object{
		"type": "http", "url": endpoint.URL, "headers": object{"Authorization": "Bearer " + endpoint.Token}}}}, "", "  ")
	e.openSheet("Connect a client", widget.Stack(
		widget.Block{plain("This proxy runs until you quit the cockpit."), nil},
		fact("URL", plain(endpoint.URL)),
		fact("Token", plain(endpoint.Token)),
		section("For your client's MCP config", widget.JSON(string(entry)))),
		e.copyAction("the entry", true, func() string { return string(entry) }))
}
