package session

import (
	"bytes"
	"strconv"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// codeURLElicitation is an error of the last handshake revision alone.
const codeURLElicitation = -32042

// modernResponse adds what the modern revision wants of each response.
func (r *request) modernResponse(response wire.Message) wire.Message {
	if response.Error != nil {
		replaced := map[int]int{wire.CodeResourceNotFound: wire.CodeInvalidParams, codeURLElicitation: wire.CodeInternal}
		if code, ok := replaced[wire.ErrorOf(response.Error).Code]; ok {
			response.Error = wire.Set(response.Error, "code", strconv.AppendInt(nil, int64(code), 10))
		}
		return response
	}
	result := response.Result
	orDefault := func(key, value string) {
		if wire.Get(result, key) == nil {
			result = wire.Set(result, key, []byte(value))
		}
	}
	orDefault("resultType", `"complete"`)
	switch r.Method {
	case "server/discover":
		result = wire.SetMeta(result, wire.MetaServer, r.session.hub.Identity)
	case string(call.KindResource): // what was read is masked for this session
		result = wire.Delete(result, "cacheScope")
	case "tools/list", "prompts/list", "resources/list", "resources/templates/list":
	default:
		response.Result = result
		return response
	}
	if wire.TextIs(wire.Get(result, "resultType"), "complete") {
		orDefault("ttlMs", "0")
		orDefault("cacheScope", `"private"`)
	}
	response.Result = result
	return response
}

// fitTool drops an output schema that only the modern revision allows. No tool
// requires a task, since spine can wait for one on the client's behalf.
func (r *request) fitTool(definition []byte) []byte {
	if execution := wire.Get(definition, "execution"); wire.TextIs(wire.Get(execution, "taskSupport"), "required") {
		definition = wire.Set(definition, "execution", wire.Set(execution, "taskSupport", []byte(`"optional"`)))
	}
	if r.modern() || !bytes.Contains(definition, []byte("outputSchema")) {
		return definition
	}
	if schema := wire.Get(definition, "outputSchema"); schema != nil && !wire.TextIs(wire.Get(schema, "type"), "object") {
		return wire.Delete(definition, "outputSchema")
	}
	return definition
}

// fitResult rewrites what a newer server sent and this client's revision
// cannot hold. From a server of its own revision a client gets what was sent.
func (r *request) fitResult(serverName string, result []byte) []byte {
	if server := r.session.hub.Pool.Server(serverName); server == nil || server.Catalog() == nil || server.Catalog().Revision <= r.revision {
		return result
	}
	content := wire.Get(result, "content")
	if structured := wire.Get(result, "structuredContent"); structured != nil && !wire.IsObject(structured) {
		result = wire.Delete(result, "structuredContent")
		if len(content) <= len("[]") {
			return wire.Set(result, "content", wire.Array(call.TextBlock(string(structured))))
		}
	}
	if r.revision >= wire.RevisionLinks {
		return result
	}
	var items [][]byte
	if content != nil {
		for block := range wire.Elements(content) {
			items = append(items, r.fitBlock(block))
		}
		return wire.Set(result, "content", wire.Array(items...))
	}
	for message := range wire.Elements(wire.Get(result, "messages")) {
		if block := wire.Get(message, "content"); block != nil {
			message = wire.Set(message, "content", r.fitBlock(block))
		}
		items = append(items, message)
	}
	if items != nil {
		return wire.Set(result, "messages", wire.Array(items...))
	}
	return result
}

func (r *request) fitBlock(block []byte) []byte {
	switch kind := wire.Text(wire.Get(block, "type")); {
	case kind == "resource_link":
		return call.TextBlock("Resource: " + string(wire.Delete(block, "type")))
	case kind == "audio" && r.revision == wire.RevisionOldest && wire.IsString(wire.Get(block, "data")):
		embedded := wire.Set([]byte(`{"uri":"spine://audio"}`), "mimeType", wire.Quote(wire.Text(wire.Get(block, "mimeType"))))
		return wire.Set([]byte(`{"type":"resource"}`), "resource", wire.Set(embedded, "blob", wire.Get(block, "data")))
	}
	return block
}

// fitQuestion returns the params of a server's question as this client needs them.
func (r *request) fitQuestion(q call.Request) []byte {
	switch {
	case q.Method == "sampling/createMessage":
		return r.session.hub.Scrub(q.Params)
	case !r.modern() && wire.TextIs(wire.Get(q.Params, "mode"), "url") && wire.Get(q.Params, "elicitationId") == nil:
		return wire.Set(q.Params, "elicitationId", wire.Quote(newHandle()))
	}
	return q.Params
}
