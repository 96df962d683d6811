package agent

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// messagesAPI is Anthropic's.
type messagesAPI struct{}

func (messagesAPI) read(body gjson.Result) (r Request) {
	for _, tool := range body.Get("tools").Array() {
		name := tool.Get("name").Str
		r.Tools = append(r.Tools, Tool{Name: name, MCP: strings.HasPrefix(name, "mcp__"), Definition: tool.Raw})
	}
	for _, match := range regexp.MustCompile(`\\n(mcp__[\w-]+)`).FindAllStringSubmatch(body.Get("messages").Raw, -1) {
		if !r.offers(match[1]) { // a line in the list of deferred tools
			r.Tools = append(r.Tools, Tool{Name: match[1], MCP: true})
		}
	}
	for _, block := range body.Get(`messages.#.content.#(tool_use_id%"` + stepPrefix + `*")#|@flatten`).Array() {
		result := readBlocks(block.Raw, block.Get("content"))
		result.IsError = block.Get("is_error").Bool()
		r.Results = append(r.Results, result)
	}
	return r
}

func (api messagesAPI) search(w http.ResponseWriter, id string, r Request, name string) bool {
	tool, _ := r.Find(name) // not named yet if spine is still connecting, which the search waits for
	offered := r.offers("ToolSearch")
	if offered {
		api.answer(w, id, Tool{Name: "ToolSearch"}, Object{"query": "select:" + cmp.Or(tool.Name, "mcp__spine__"+name)})
	}
	return offered
}

func (messagesAPI) answer(w http.ResponseWriter, id string, tool Tool, args any) {
	block, delta, stop := Object{"type": "text", "text": ""}, Object{"type": "text_delta", "text": finalWords}, "end_turn"
	if tool.Name != "" {
		block = Object{"type": "tool_use", "id": id, "name": tool.Name, "input": Object{}}
		delta, stop = Object{"type": "input_json_delta", "partial_json": encode(args)}, "tool_use"
	}
	usage := Object{"input_tokens": 1, "output_tokens": 1}
	stream(w,
		Object{"type": "message_start", "message": Object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []Object{}, "usage": usage}},
		Object{"type": "content_block_start", "index": 0, "content_block": block},
		Object{"type": "content_block_delta", "index": 0, "delta": delta},
		Object{"type": "content_block_stop", "index": 0},
		Object{"type": "message_delta", "delta": Object{"stop_reason": stop}, "usage": usage},
		Object{"type": "message_stop"})
}

// responsesAPI is OpenAI's.
type responsesAPI struct{}

func (responsesAPI) read(body gjson.Result) (r Request) {
	found := body.Get(`input.#(type=="tool_search_output")#.tools|@flatten`)
	for _, tool := range append(body.Get("tools").Array(), found.Array()...) {
		name := cmp.Or(tool.Get("name").Str, tool.Get("type").Str)
		if tool.Get("type").Str != "namespace" {
			r.Tools = append(r.Tools, Tool{Name: name, Definition: tool.Raw})
		}
		for _, member := range tool.Get("tools").Array() {
			r.Tools = append(r.Tools, Tool{Name: member.Get("name").Str, Namespace: name, MCP: strings.HasPrefix(name, "mcp__"), Definition: member.Raw})
		}
	}
	for _, item := range body.Get(`input.#(type%"*_call_output")#`).Array() {
		r.Results = append(r.Results, readBlocks(item.Raw, item.Get("output")))
	}
	return r
}

func (api responsesAPI) search(w http.ResponseWriter, id string, r Request, name string) bool {
	offered := r.offers("tool_search")
	if offered {
		api.respond(w, id, Object{"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": Object{"query": name}})
	}
	return offered
}

func (api responsesAPI) answer(w http.ResponseWriter, id string, tool Tool, args any) {
	item := Object{"type": "function_call", "call_id": id, "name": tool.Name, "arguments": encode(args)}
	text, freeform := args.(string)
	switch {
	case tool.Name == "":
		item = Object{"type": "message", "role": "assistant", "content": []Object{{"type": "output_text", "text": finalWords}}}
	case freeform:
		item = Object{"type": "custom_tool_call", "call_id": id, "name": tool.Name, "input": text}
	case tool.Namespace != "":
		item["namespace"] = tool.Namespace
	}
	api.respond(w, id, item)
}

func (responsesAPI) respond(w http.ResponseWriter, id string, item Object) {
	response := Object{"id": "resp_" + id}
	stream(w,
		Object{"type": "response.created", "response": response},
		Object{"type": "response.output_item.done", "item": item},
		Object{"type": "response.completed", "response": response})
}

// geminiAPI is Google's.
type geminiAPI struct{}

func (geminiAPI) read(body gjson.Result) (r Request) {
	for _, tool := range body.Get("tools.#.functionDeclarations|@flatten").Array() {
		name := tool.Get("name").Str
		r.Tools = append(r.Tools, Tool{Name: name, MCP: strings.HasPrefix(name, "mcp_"), Definition: tool.Raw})
	}
	for _, part := range body.Get("contents.#.parts|@flatten").Array() {
		if response := part.Get("functionResponse"); response.Exists() {
			failure := response.Get("response.error")
			r.Results = append(r.Results, Result{
				Text: cmp.Or(failure.String(), response.Get("response.output").String()), IsError: failure.Exists(),
				Images: len(response.Get("parts.#.inlineData").Array()), Raw: response.Raw,
			})
		} else if part.Get("inlineData").Exists() && len(r.Results) > 0 { // older models get it beside the result
			r.Results[len(r.Results)-1].Images++
		}
	}
	return r
}

func (geminiAPI) search(http.ResponseWriter, string, Request, string) bool { return false }

func (geminiAPI) answer(w http.ResponseWriter, id string, tool Tool, args any) {
	part := Object{"text": finalWords}
	if tool.Name != "" {
		part = Object{"functionCall": Object{"id": id, "name": tool.Name, "args": args}}
	}
	stream(w, Object{"candidates": []Object{{"content": Object{"role": "model", "parts": []Object{part}}, "finishReason": "STOP"}}})
}
