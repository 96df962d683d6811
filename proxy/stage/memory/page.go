package memory

import (
	"fmt"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/proxy/tokens"
	"spine/proxy/wire"
	"spine/store/event"
)

// pageTokens leaves room for the notice, and for the estimate's error.
func pageTokens(limit int) int { return max(limit*9/10-50, limit/2) }

func handle(id, offset int) string {
	return fmt.Sprintf(`spine_recall {"id":%d,"offset":%d}`, id, offset)
}

// cutToFirstPage shortens both forms of a result, and says where the rest is.
func cutToFirstPage(result *call.Result, id int, tool *call.Tool, config *configs.Config) {
	body, d, limit := result.Body, decode(result.Body), pageTokens(config.Memory.MaxResultTokens)
	text, structured := d.text[:d.structured], d.text[d.structured:]
	shown := pageLength(text, limit)
	if shown < len(text) {
		result.Body = wire.Set(result.Body, "content", d.content(0, shown))
		result.Notice("This is only the start of the result, %d of %d bytes. For the next page call %s", shown, len(text), handle(id, shown))
	}
	// A client that shows only structured content must learn that it was cut.
	if wire.IsObject(structured) && minify.AcceptsNotice(minify.Tool(tool.Definition, config.Minifier)) {
		schema := wire.Get(tool.Definition, "outputSchema")
		if short := (shrinker{schema}).shrink(structured, [][]byte{schema}, limit, 0); len(short) < len(compact(structured)) {
			result.Body = wire.Set(result.Body, "structuredContent", short)
			if !wraps(short, text[:shown]) || shown == len(text) {
				result.Notice("The structured content is shortened. To read all of it as JSON call %s", handle(id, d.structured))
			}
		}
	}
	result.Saved += max(tokens.Result(body)-tokens.Result(result.Body), 0)
}

// page returns a kept result from an offset on: all of it, or with a limit
// the next page.
func page(d *document, e entry, offset, limit int) *call.Result {
	from, end := runeStart(d.text, offset), len(d.text)
	if from < d.structured {
		end = d.end
	}
	to := end
	if limit > 0 {
		to = from + pageLength(d.text[from:end], pageTokens(limit))
	}
	result := &call.Result{Body: wire.Set(nil, "content", d.content(from, to)), Outcome: event.OutcomeOK, Notices: e.notices}
	if to < end {
		result.Notice("This is bytes %d to %d of %d. For the next page call %s", from, to, end, handle(e.id, to))
	}
	return result
}
