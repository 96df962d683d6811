package transport

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"spine/proxy/wire"
)

// The media types of MCP over HTTP.
const (
	TypeJSON   = "application/json"
	TypeEvents = "text/event-stream"
)

// MediaType returns a Content-Type without its parameters, in lower case.
func MediaType(header http.Header) string {
	name, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// ReadBody reads a message of the announced length (negative if unknown). Past
// limit it stops with a *wire.OversizeError.
func ReadBody(body io.Reader, length int64, limit int) ([]byte, error) {
	const trusted = 4 << 20 // what a peer can make us set aside by a mere promise
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), trusted)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(body, int64(limit)+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > limit {
		return nil, wire.Oversize(limit, buffer.Bytes(), nil)
	}
	return wire.Trim(buffer.Bytes()), nil
}

// Subject returns what the Mcp-Name header of a modern request names, if the
// method has one.
func Subject(m wire.Message) (name string, ok bool) {
	if strings.HasPrefix(m.Method, "tasks/") {
		id := wire.Get(m.Params, "taskId")
		return wire.Text(id), id != nil
	}
	if !mcp.MethodRequiresNameHeader(mcp.MCPMethod(m.Method)) {
		return "", false
	}
	if m.Method == string(mcp.MethodResourcesRead) {
		return wire.Text(wire.Get(m.Params, "uri")), true
	}
	return wire.Text(wire.Get(m.Params, "name")), true
}

// Mirrored returns a tool for mcp's Mcp-Param helpers, or nil if the schema
// puts no argument into a header, which spares most calls their decoding.
func Mirrored(inputSchema []byte) *mcp.Tool {
	if !bytes.Contains(inputSchema, []byte("x-mcp-header")) {
		return nil
	}
	return &mcp.Tool{RawInputSchema: inputSchema}
}
