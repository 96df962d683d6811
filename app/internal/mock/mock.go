// Package mock describes the scriptable MCP server in ./server, which the
// black-box tests put behind spine.
package mock

import (
	"encoding/json"
	"strings"
)

// Script says what the server offers and how it misbehaves.
//
// These tools are built in, and listed if Tools is nil:
//
//	echo                       its arguments, as text and as structured content
//	reply {result}             that result, verbatim
//	fail {error}               that JSON-RPC error
//	fill {bytes}               a text of that size
//	progress {steps, every_ms} that many progress notifications first
//	ask {method, params}       puts that request to the client, and returns the answer as text
//	notify {method, params}    sends that notification first
//	print {line}               writes that line on stdout first
//	wait {key}, release {key}  wait returns once release has been called with its key
//	add_tool {definition}      lists the tool, in place of one of the same name, and says so
//	stderr {bytes}             writes that much to stderr first
//	crash                      exits
//	spawn {detach}             starts a child that ignores signals, and returns its pid
//	process                    its pid, arguments, directory and environment
//	read_file {path}, write_file {path, content}, move_file {source, destination}
//
// Any other tool in Tools answers from Results, or else like echo.
type Script struct {
	Tools        []json.RawMessage
	ToolsIf      map[string][]json.RawMessage // in place of Tools, for a client that has this capability
	Results      map[string]json.RawMessage   // by tool name
	Resources    map[string]string            // URI → text
	Templates    []string                     // URI templates; each matching read returns its URI
	Prompts      map[string]string            // name → text
	Lists        map[string][]json.RawMessage // by method, in place of the resources or prompts above
	Instructions string
	// Tasks adds the tools of server/tasks.go, such as job {key, text, status},
	// a task that ends once release has been called with its key.
	Tasks bool

	Revision       string // the one it speaks; by default the client's, short of the modern one
	PageSize       int    // of lists; 0 means one page
	Banner         string // printed on stdout first
	Gate           string // it reads nothing until this file exists
	OnProbe        string // "exit" or "ignore", for server/discover
	Listen         bool   // on a port of loopback
	Announce       string // a notification that it sends once it is initialised
	AskRoots       bool   // then, and when they change; the tool roots returns the last answer
	FailToStart    bool   // it exits at once
	IgnoreShutdown bool   // it stays after EOF and SIGTERM
	SaveTo         string // after EOF it takes a second to write 40 lines there, and logs each
	Log            string // a file that gets each line received, and "start" at each start
}

// Tool returns a definition that accepts any arguments.
func Tool(name string) json.RawMessage {
	definition, _ := json.Marshal(map[string]any{"name": name, "inputSchema": map[string]string{"type": "object"}})
	return definition
}

// Tools returns a definition for each name.
func Tools(names ...string) []json.RawMessage {
	tools := make([]json.RawMessage, len(names))
	for i, name := range names {
		tools[i] = Tool(name)
	}
	return tools
}

// Declare returns a definition for each signature: a name, and then its parameters.
func Declare(signatures ...string) (tools []json.RawMessage) {
	for _, signature := range signatures {
		words, properties := strings.Fields(signature), map[string]struct{}{}
		for _, parameter := range words[1:] {
			properties[parameter] = struct{}{}
		}
		definition, _ := json.Marshal(map[string]any{"name": words[0], "inputSchema": map[string]any{"type": "object", "properties": properties}})
		tools = append(tools, definition)
	}
	return tools
}

// MailTools are those of a made-up server for mail and a calendar.
func MailTools() []json.RawMessage {
	return Declare(
		"search_emails query maxResults", "read_email messageId", "get_thread threadId", "list_email_labels",
		"send_email to cc bcc subject body threadId attachments", "reply_to_email messageId cc body", "forward_email messageId to note",
		"draft_email to cc subject body threadId", "send_draft draftId", "modify_email messageId addLabelIds removeLabelIds",
		"mark_as_read messageId", "archive_email messageId", "delete_email messageId", "create_filter criteria action",
		"list_events timeMin timeMax", "create_event summary description start end attendees",
	)
}

// Text returns a result with one text block.
func Text(text string) json.RawMessage {
	result, _ := json.Marshal(map[string]any{"content": []map[string]string{{"type": "text", "text": text}}})
	return result
}
