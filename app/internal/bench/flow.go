package main

import (
	"fmt"
	"strings"
)

// flow times what the rule on destinations adds to a result, under each label.
func (b *bench) flow() {
	code, page := sized("Source code, ", 16<<10, b.codeResult), sized("A page of links, ", 16<<10, b.links)
	folder := serverFolder(b.path("flow"), nil, code, page)
	with := func(action, labels string) subject {
		config := fmt.Sprintf("[flow]\naction = %q\n[[security.tools]]\npattern = \"*\"\nreturns = [%s]\n", action, labels)
		return b.spine(fmt.Sprintf("`%s`", action), b.server("bench", folder)+config)
	}
	t := newTable("`flow.action`", []subject{with("off", ""), with("hold", "")}, 0, 1, "Ratio", "Target")
	for _, labels := range []string{`"private"`, `"untrusted"`, `"untrusted", "private"`} {
		for _, w := range []workload{code, page} {
			title := w.title + ", " + strings.ReplaceAll(labels, `"`, "")
			if wanted(title) {
				values := latency([]subject{with("off", labels), with("hold", labels)}, w)
				t.row(title, values, duration, decimal(t.ratio(values)), atMost(t.ratio(values), 1.1))
			}
		}
	}
	t.end()
}

func (in *inputs) links(size int) any {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "%s [more](https://site%d.example/posts/%x)\n", in.code(80), in.random.IntN(100), in.random.Uint32())
	}
	return textResult(text.String())
}
