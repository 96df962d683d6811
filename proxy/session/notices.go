package session

import (
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/proxy/wire"
)

// withNotices puts spine's words where the model will read them, and apart
// from the server's own, which the model might write back to a file.
func (r *request) withNotices(response wire.Message, tool *call.Tool, result *call.Result) wire.Message {
	text := strings.Join(result.Notices, "\n")
	add := func(key string, item []byte) {
		response.Result = wire.Set(response.Result, key, wire.Append(wire.Get(response.Result, key), item))
	}
	switch {
	case response.Error != nil: // an error has no other place that clients show
		response.Error = wire.Set(response.Error, "message", wire.Quote(wire.ErrorOf(response.Error).Message+"\n\n"+text))
	case r.Method == string(call.KindPrompt):
		add("messages", wire.Set([]byte(`{"role":"user"}`), "content", call.TextBlock(text)))
	case r.Method == string(call.KindResource):
		add("contents", wire.Marshal(wire.Object{"uri": "spine://notice", "mimeType": "text/plain", "text": text}))
	default:
		add("content", call.TextBlock(text))
		if result.Lead != "" {
			blocks := slices.AppendSeq([][]byte{call.TextBlock(result.Lead)}, wire.Elements(wire.Get(response.Result, "content")))
			response.Result = wire.Set(response.Result, "content", wire.Array(blocks...))
		}
		if structured := wire.Get(response.Result, "structuredContent"); wire.IsObject(structured) && r.acceptsNotice(tool) {
			response.Result = wire.Set(response.Result, "structuredContent", wire.Set(structured, minify.NoticeKey, wire.Marshal(result.Words())))
		}
	}
	return response
}

// acceptsNotice goes by the schema that the client holds, which a reload may
// since have changed.
func (r *request) acceptsNotice(tool *call.Tool) bool {
	t := r.session.listed.Load()
	if t == nil || t.Entry(tool) == nil {
		t = r.session.hub.Catalog.Table()
	}
	entry := t.Entry(tool)
	return entry != nil && minify.AcceptsNotice(t.ShownTo(r.as, entry))
}
