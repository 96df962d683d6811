package store

import (
	"strconv"

	"spine/store/event"
)

// The row that forwards a call holds its arguments. Later rows of that call
// which have the same ones hold "see row ID", which no JSON begins with.
const (
	referencePrefix = "see row "
	minReferenced   = 64   // bytes; shorter arguments are simply repeated
	maxForwarded    = 4096 // calls that are remembered, in case some never end
)

// referencedArguments is SQL for the arguments that a row refers to, or an empty text.
func referencedArguments(db engine) string {
	return `CASE WHEN ` + db.isReference() + ` THEN coalesce((SELECT f.arguments FROM events AS f
		WHERE f.id = CAST(substr(events.arguments, ` + strconv.Itoa(len(referencePrefix)+1) + `) AS BIGINT)
		AND f.call_id = events.call_id), '') ELSE '' END`
}

// forwardedCalls are those that a writer has stored the arguments of, by call id.
type forwardedCalls map[string]forwardedCall

type forwardedCall struct {
	id        int64
	arguments string
}

// deduplicate puts a reference for r's arguments if an earlier row holds them.
func (calls forwardedCalls) deduplicate(r *record) {
	call, arguments := r.text[colCall], r.text[colArguments]
	if r.text[colType] == event.ToolCall {
		if r.text[colOutcome] == event.OutcomeForwarded && len(arguments) >= minReferenced {
			if len(calls) >= maxForwarded {
				clear(calls)
			}
			calls[call] = forwardedCall{r.id, arguments}
		}
		return
	}
	if first, ok := calls[call]; ok && first.arguments == arguments {
		r.text[colArguments] = referencePrefix + strconv.FormatInt(first.id, 10)
	}
	if r.text[colType] == event.ToolResponse {
		delete(calls, call)
	}
}
