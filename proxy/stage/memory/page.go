package memory

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"spine/configs"
	"spine/configs/clients"
	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/proxy/tokens"
	"spine/proxy/wire"
	"spine/store/event"
)

// pageSize is the most that a session is given at once. A zero is no limit.
type pageSize struct{ tokens, bytes int }

// sizeFor bounds the bytes too for a client that cuts by length, since indented text has few tokens.
func sizeFor(s *call.Session, config *configs.Config) pageSize {
	size := pageSize{tokens: config.Memory.MaxResultTokens}
	if s.Program.Context.MaxResult > 0 {
		size.bytes = size.tokens * clients.BytesPerToken * 9 / 10
	}
	return size
}

// passedBy returns the tokens of a result that is larger than a page, or else 0.
func (size pageSize) passedBy(c *call.Call, body []byte) (cost int) {
	if size.tokens == 0 || len(body) <= size.tokens { // a token takes a byte at least
		return 0
	}
	cost = tokens.Result(body)
	if cost > size.tokens || size.bytes > 0 && len(body) > size.bytes && len(tokens.Shown(c.Session.Program.Context, body)) > size.bytes {
		return cost
	}
	return 0
}

// length returns how much of text makes a page. It leaves room for a notice, and for the estimate's error.
func (size pageSize) length(text []byte) int {
	length := pageLength(text, max(size.tokens*9/10-50, size.tokens/2))
	if size.bytes > 0 && length > size.bytes {
		return cleanEnd(text, size.bytes)
	}
	return length
}

func handle(id, offset int) string {
	return fmt.Sprintf(`spine_recall {"id":%d,"offset":%d}`, id, offset)
}

// needsWhole reports whether a result feeds an App's page, or its tool has asked the client for room.
func needsWhole(c *call.Call, body []byte) bool {
	meta := wire.Get(c.Tool.Definition, "_meta")
	hasApp := wire.Get(meta, "ui") != nil || wire.Get(meta, "ui/resourceUri") != nil
	room, _ := strconv.Atoi(string(wire.Get(meta, c.Session.Program.Context.RoomKey)))
	return hasApp && !c.Session.Program.NoApps || room > 0 && len(tokens.Shown(c.Session.Program.Context, body)) <= room
}

// shorten leaves of both forms of a result its outline and its start, and says where the rest is.
func shorten(result *call.Result, kept entry, d *document, cost int, config *configs.Config) {
	const fewestTokens, mostTokens = 60, 200
	body := result.Body
	limit := min(max(cost/200, fewestTokens), mostTokens, config.Memory.MaxResultTokens/2)
	text, structured := d.text[:d.structured], d.text[d.structured:]
	shown := pageLength(text, limit)
	if shown < len(text) {
		result.Body = wire.Set(result.Body, "content", d.content(0, shown))
		result.Notice("This is only the start of the result, %d of %d bytes. For the next page call %s", shown, len(text), handle(kept.id, shown))
	}
	// A client that shows only structured content must learn that it was cut.
	if wire.IsObject(structured) && minify.AcceptsNotice(minify.Tool(kept.tool.Definition, config.Minifier)) {
		schema := wire.Get(kept.tool.Definition, "outputSchema")
		if short := (shrinker{schema}).shrink(structured, [][]byte{schema}, limit, 0); len(short) < len(compact(structured)) {
			result.Body = wire.Set(result.Body, "structuredContent", short)
			if !wraps(short, text[:shown]) || shown == len(text) {
				result.Notice("The structured content is shortened. To read all of it as JSON call %s", handle(kept.id, d.structured))
			}
		}
	}
	if len(result.Body) < len(body) {
		kept.unread.begin(d, shown)
		result.Uncut, result.Unread, result.Lead = body, kept.unread.any, outline(d, kept.id, cost)
	}
}

// unread is what the model has yet to see of a shortened result, in its text and
// in its structured content. Either form, read in order, is all of it.
type unread struct {
	mu    sync.Mutex
	spans [][2]int
}

func (u *unread) begin(d *document, shown int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spans = slices.DeleteFunc([][2]int{{shown, d.structured}, {d.structured, len(d.text)}}, func(s [2]int) bool { return s[0] == s[1] })
}

func (u *unread) read(from, to int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for i, span := range u.spans {
		if from <= span[0] && to >= span[1] {
			u.spans = nil
			return
		}
		if from <= span[0] {
			u.spans[i][0] = max(span[0], to)
		}
	}
}

func (u *unread) any() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.spans) > 0
}

// page returns a kept result from an offset on: all of it, or with a size the next page.
func page(d *document, e entry, offset int, size pageSize) *call.Result {
	from, end := runeStart(d.text, offset), len(d.text)
	if from < d.structured {
		end = d.end
	}
	to := end
	if size.tokens > 0 {
		to = from + size.length(d.text[from:end])
	}
	if e.unread != nil {
		e.unread.read(from, to)
	}
	result := &call.Result{Body: wire.Set(nil, "content", d.content(from, to)), Outcome: event.OutcomeOK, Notices: e.notices}
	if to < end {
		result.Notice("This is bytes %d to %d of %d. For the next page call %s", from, to, end, handle(e.id, to))
	}
	return result
}
