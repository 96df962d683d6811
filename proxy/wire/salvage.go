package wire

import (
	"bytes"
	"regexp"
	"sync"
)

// The functions here make out what they can of a message that cannot be parsed.

// LooksLikeResponse judges a message that cannot be parsed by its start.
func LooksLikeResponse(head []byte) bool {
	return Get(head, "result") != nil || IsObject(Get(head, "error"))
}

// MeansToRespond reports whether a line that cannot be parsed was meant as a response.
func MeansToRespond(line []byte) bool {
	return LooksLikeResponse(line) || Get(line, "jsonrpc") != nil && Get(line, "method") == nil
}

const idPattern = `(0|-?[1-9]\d*|"[ !#-\[\]-~]*")`

var (
	wholeID    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + idPattern + `$`) })
	trailingID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[,{]\s*"id"\s*:\s*` + idPattern + `\s*(,\s*"(jsonrpc|method)"\s*:\s*"[^"]*"\s*)*}\s*$`)
	})
)

// edge is how much of each end of an unreadable message is searched for its id.
const edge = 1024

// findID makes out the id of a message that cannot be parsed, from its two
// ends: some peers write it first, others last.
func findID(head, tail []byte) []byte {
	head = bytes.TrimSpace(head[:min(len(head), edge)])
	if m, ok := findMember(head, "id"); ok && m.end < len(head) && wholeID().Match(head[m.value:m.end]) {
		return head[m.value:m.end]
	}
	if found := trailingID().FindSubmatch(tail[max(0, len(tail)-edge):]); found != nil && IsObject(head) {
		return found[1]
	}
	return nil
}
