package memory

import (
	"context"
	"fmt"
	"slices"

	"spine/proxy/call"
	"spine/proxy/query"
	"spine/store/event"
)

const (
	// answerTokens bounds an answer where results are not paged, or in larger pages.
	answerTokens = 8000
	maxContext   = 200
)

// ask answers a query about a kept result, under that result's notices.
func ask(ctx context.Context, c *call.Call, q query.Query, e entry, size pageSize) *call.Result {
	answer, err := q.Run(ctx)
	if err != nil {
		return c.Fail(event.OutcomeError, "The query was stopped: %v. Narrow it, for example with a slice such as .[0:100], or with first(…).", err)
	}
	result, unit := call.Text("No match."), "matches"
	if q.Grep == "" {
		result, unit = call.Text("The filter gave no value."), "values"
	}
	if size.tokens == 0 || size.tokens > answerTokens {
		size.tokens = answerTokens
	}
	shown := size.length(answer.Text)
	switch {
	case answer.Failure != "":
		result = c.Fail(event.OutcomeError, "%s", answer.Failure)
	case answer.Count > 0:
		result = call.Text(string(answer.Text[:shown]))
	}
	result.Notices = slices.Clone(e.notices)
	if answer.OfText {
		result.Notice("The filter read the result as one string, not as JSON.")
	}
	if answer.Cut || shown < len(answer.Text) {
		result.Notice("This is only the start of the answer, which has %d %s. Narrow the query, or read the result by offset.", answer.Count, unit)
	}
	return result
}

// outline describes a result, and says how to query it.
func outline(d *document, id, cost int) string {
	text, isJSON := query.Outline(d.forQuery())
	how := `"grep":"REGEXP","context":2`
	if isJSON {
		how = `"jq":"FILTER"`
	}
	return fmt.Sprintf("spine kept this result of about %d tokens. %s\nQuery it with spine_recall {\"id\":%d,%s}", cost, text, id, how)
}
