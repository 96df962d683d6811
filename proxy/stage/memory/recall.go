package memory

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/query"
	"spine/proxy/tokens"
	"spine/proxy/wire"
	"spine/store/event"
)

const recallDefinition = `{
	"name": "spine_recall",
	"description": "Search recent tool results, read one by id, or ask one (default: the latest) a question with jq or grep.",
	"inputSchema": {
		"type": "object",
		"properties": {
			"tool_name": {"type": "string"},
			"query": {"type": "string"},
			"last_n": {"type": "integer", "default": 5},
			"id": {"type": "integer"},
			"offset": {"type": "integer"},
			"jq": {"type": "string"},
			"grep": {"type": "string"},
			"context": {"type": "integer"}
		}
	},
	"annotations": {"readOnlyHint": true, "openWorldHint": false}
}`

const (
	excerptBytes  = 400
	argumentBytes = 160
	maxQueryWords = 16
)

func (s *Stage) runRecall(ctx context.Context, c *call.Call) *call.Result {
	result := s.answer(ctx, c)
	if c.Session.Program.Context.ParsesText {
		result.Body = wire.Set(result.Body, "structuredContent", []byte("{}"))
	}
	return result
}

func (s *Stage) answer(ctx context.Context, c *call.Call) *call.Result {
	numbers := map[string]int{"last_n": 5}
	for _, key := range []string{"last_n", "id", "offset", "context"} {
		value := strings.Trim(string(wire.Get(c.Args, key)), `"`) // some models quote numbers
		if wire.IsAbsent([]byte(value)) {
			continue
		}
		n, err := strconv.Atoi(strings.TrimSuffix(value, ".0"))
		if err != nil || n < 0 {
			return c.Fail(event.OutcomeError, "spine_recall needs %s as a whole number from 0.", key)
		}
		numbers[key] = n
	}
	config, h, tool := c.Session.Config(s.config.Load()), call.State[history](c.Session), wire.Text(wire.Get(c.Args, "tool_name"))
	entries := slices.DeleteFunc(h.live(c.Started, config.Memory), func(e entry) bool {
		return !s.visible(c.Session, e.tool) || numbers["id"] == 0 && tool != "" && !configs.Match(tool, e.tool.Names...)
	})
	q := query.Query{JQ: wire.Text(wire.Get(c.Args, "jq")), Grep: wire.Text(wire.Get(c.Args, "grep")), Context: min(numbers["context"], maxContext)}
	asks := q.JQ != "" || q.Grep != ""
	if numbers["id"] == 0 && c.Session.Anonymous {
		return c.Fail(event.OutcomeError, "spine cannot tell this conversation from others of the same program, so it searches no results. "+
			"Call the tool again, or give the id from a shortened result.")
	}
	if numbers["id"] == 0 && !asks {
		return search(entries, wire.Text(wire.Get(c.Args, "query")), numbers["last_n"], c.Started)
	}
	i := slices.IndexFunc(entries, func(e entry) bool { return e.id == numbers["id"] || numbers["id"] == 0 })
	if i < 0 && numbers["id"] == 0 {
		return c.Fail(event.OutcomeError, "No result is kept. Call a tool first.")
	}
	if i < 0 {
		return c.Fail(event.OutcomeError, "No result with id %d is kept. Call its tool again.", numbers["id"])
	}
	d := h.open(entries[i])
	if asks {
		q.Result = d.forQuery()
		return ask(ctx, c, q, entries[i], sizeFor(c.Session, config))
	}
	if numbers["offset"] >= max(len(d.text), 1) {
		return c.Fail(event.OutcomeError, "Result %d has only %d bytes.", numbers["id"], len(d.text))
	}
	return page(d, entries[i], numbers["offset"], sizeFor(c.Session, config))
}

// search lists up to n results: of those that hold the most words of the
// query, the newest.
func search(entries []entry, terms string, n int, now time.Time) *call.Result {
	words := bytes.Fields(bytes.ToLower([]byte(terms)))
	words = words[:min(len(words), maxQueryWords)]
	var lines, notices []string
	most := min(len(words), 1)
	for _, e := range entries {
		if len(lines) >= n && most == len(words) {
			continue
		}
		d := decode(e.body)
		text, about := bytes.ToLower(d.text[:d.end]), bytes.ToLower(slices.Concat([]byte(e.tool.Listed), e.args()))
		found, first := 0, -1
		for _, word := range words {
			at := bytes.Index(text, word)
			if at >= 0 || bytes.Contains(about, word) {
				found++
			}
			if first < 0 {
				first = at
			}
		}
		if found > most {
			most, lines, notices = found, nil, nil
		}
		if found < most || len(lines) >= n {
			continue
		}
		lines = append(lines, fmt.Sprintf("id %d: %s %s, %v ago, %d tokens\n%s", e.id, e.tool.Listed, excerpt(e.args(), 0, argumentBytes),
			now.Sub(e.at).Round(time.Second), tokens.Result(e.body), excerpt(d.text[:d.end], first, excerptBytes)))
		for _, notice := range e.notices {
			notices = append(notices, fmt.Sprintf("On result %d: %s", e.id, notice))
		}
	}
	if len(lines) == 0 {
		return call.Text("No kept result matches.")
	}
	result := call.Text("Newest first. Give an id to read one whole.\n\n" + strings.Join(lines, "\n\n"))
	result.Notices = notices
	return result
}

// excerpt returns about length bytes of text that start a little before at.
func excerpt(text []byte, at, length int) string {
	from := runeStart(text, max(min(at-length/4, len(text)-length), 0))
	to := runeStart(text, min(from+length, len(text)))
	part := string(text[from:to])
	if from > 0 {
		part = "…" + part
	}
	if to < len(text) {
		part += "…"
	}
	return part
}
