package wire

import (
	"fmt"
	"slices"
	"strings"
)

// The revisions of MCP that mark a change of behaviour. They sort as strings.
const (
	RevisionOldest    = "2024-11-05"
	RevisionBatches   = "2025-03-26" // the only one with batches
	RevisionLinks     = "2025-06-18" // elicitation, structured content, resource links
	RevisionHandshake = "2025-11-25" // the last one that opens with initialize
	RevisionModern    = "2026-07-28"
)

// Revisions lists what spine speaks, newest first.
var Revisions = []string{RevisionModern, RevisionHandshake, RevisionLinks, RevisionBatches, RevisionOldest}

// The keys of _meta that carry the modern revision.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
	MetaServer       = "io.modelcontextprotocol/serverInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// MetaRelatedTask is the key of _meta by which revision 2025-11-25 names a message's task.
const MetaRelatedTask = "io.modelcontextprotocol/related-task"

// The extensions that spine relays.
const (
	ExtensionApps  = "io.modelcontextprotocol/ui"
	ExtensionTasks = "io.modelcontextprotocol/tasks"
)

// LogRank orders the levels of log messages from 0 for debug. It is -1 for any other name.
func LogRank(level string) int {
	return slices.Index([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level)
}

// SetMeta returns object with one key of its _meta set.
func SetMeta(object []byte, key string, value []byte) []byte {
	return Set(object, "_meta", Set(Get(object, "_meta"), key, value))
}

// DeleteMeta returns object without these keys in its _meta, and without
// _meta if they were all that it held.
func DeleteMeta(object []byte, keys ...string) []byte {
	meta := Get(object, "_meta")
	rest := meta
	for _, key := range keys {
		rest = Delete(rest, key)
	}
	if len(rest) == len(meta) {
		return object
	}
	if _, ok := firstMember(rest); !ok {
		return Delete(object, "_meta")
	}
	return Set(object, "_meta", rest)
}

// JSON-RPC error codes.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeResourceNotFound   = -32002 // before the modern revision
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// Error is a JSON-RPC error.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    Raw    `json:"data,omitempty"`
}

// Errorf builds an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Reply is the response that gives e to the request with this id.
func (e *Error) Reply(id []byte) Message { return Message{ID: id, Error: Marshal(e)} }

// ErrorOf reads a raw JSON-RPC error.
func ErrorOf(raw []byte) *Error {
	e := &Error{Message: Text(Get(raw, "message")), Data: Get(raw, "data")}
	_, _ = fmt.Sscan(string(Get(raw, "code")), &e.Code) // a missing code reads as 0
	return e
}

// TaskID returns the id of the task that a message's params name, or nil.
func TaskID(params []byte) []byte {
	if id := Get(params, "_meta", MetaRelatedTask, "taskId"); id != nil {
		return id
	}
	return Get(params, "taskId")
}

// UnderURI reports whether uri is a subscribed one, or lies under it.
func UnderURI(uri, subscribed string) bool {
	rest, ok := strings.CutPrefix(uri, subscribed)
	return ok && (rest == "" || strings.HasSuffix(subscribed, "/") || strings.ContainsAny(rest[:1], "/#?"))
}
