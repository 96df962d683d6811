package main

import (
	"fmt"
	"strings"
	"time"
)

// queries times spine_recall over results of 10 MiB.
func (b *bench) queries() {
	const size = 10 << 20
	rows := workload{name: "rows", params: object{}, results: [][]byte{encode(textResult(string(encode(b.records(size, 0)))))}}
	text := workload{name: "text", params: object{}, results: [][]byte{encode(textResult(strings.Repeat(b.code(size/10), 10)))}}
	subjects := []subject{b.spine("spine", b.server("bench", serverFolder(b.path("queries"), nil, rows, text))+"[memory]\nmax_result_tokens = 10000\n")}
	t := newTable("A result of 10 MiB", subjects, 0, 0, "Target")
	for _, row := range []struct {
		result    workload
		key, text string
	}{
		{rows, "", ""}, {rows, "jq", "length"}, {rows, "jq", "map(select(.open).id) | max"}, {rows, "grep", "deadbeef"},
		{text, "", ""}, {text, "grep", `func \w+Reader\(`}, {text, "grep", "(?i)timeout|deadline"}, {text, "grep", `\d{4}-\d\d`},
	} {
		title, timed := "The call for "+row.result.name+", outline included", workload{name: row.result.name, params: object{}}
		if row.key != "" {
			title = fmt.Sprintf("%s `%s` over %s", row.key, strings.ReplaceAll(row.text, "|", `\|`), row.result.name)
			timed = workload{name: "spine_recall", params: object{row.key: row.text}}
		}
		values := compare(subjects, func(c client) ([]float64, error) {
			must(c.roundTrip(requestOf(row.result)()))
			began := time.Now()
			response, err := c.roundTrip(requestOf(timed)())
			return []float64{time.Since(began).Seconds()}, whole(timed, response, err)
		})
		target := ""
		if row.key != "" {
			target = "ms, " + atMost(values[0]*1000, 200)
		}
		t.row(title, values, duration, target)
	}
	t.end()
}
