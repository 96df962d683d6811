package widget

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"nesting", `{"a":[1,true],"b":{},"n":9007199254740993}`, "{\n  \"a\": [\n    1,\n    true\n  ],\n  \"b\": {},\n  \"n\": 9007199254740993\n}"},
		{"lines", `{"a":"x\n\"y\"\n"}`, "{\n  \"a\": \"\n  │ x\n  │ \"y\"\n  \"\n}"},
		{"escapes", `["\u65e5\u001b[2J\u202e","a\", \"b"]`, "[\n  \"日\\x1b[2J\\u202e\",\n  \"a\\\", \\\"b\"\n]"},
		{"half a surrogate pair", `["\ud800"]`, "[\n  \"\\ud800\"\n]"},
		{"an excerpt", `{"text":"one\ntw…`, "{\n  \"text\": \"\n  │ one\n  │ tw…"},
		{"text that begins like JSON", "[FILE] a, b\n[DIR] c", "[FILE] a, b\n[DIR] c"},
	} {
		if got := JSON(c.text).String(); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

// Whatever a value holds, each of its letters and digits is shown.
func FuzzJSON(f *testing.F) {
	f.Add(`{"path":"a","content":"b\nc","n":[1e9,null]}`)
	f.Add(`[[["cut\`)
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if 'G' <= r && r <= 'T' {
				return r
			}
			return -1
		}, text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shown := JSON(text).Wrap(20).String()
		if !strings.Contains(text, `\u`) && letters(shown) != letters(text) {
			t.Errorf("%q is shown as %q", text, shown)
		}
		if line := Safe(text); TOML(line).String() != line {
			t.Errorf("%q is highlighted as %q", line, TOML(line))
		}
	})
}

func BenchmarkLargeArguments(b *testing.B) {
	text, _ := json.Marshal(map[string]string{"content": strings.Repeat("func main() { fmt.Println(\"a line of ordinary source, 日本語 too\") }\n", 15_000)})
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		JSON(string(text)).Wrap(60)
	}
}

func TestDiffKeepsLinesThatLookLikeItsHeader(t *testing.T) {
	if got := Diff("-- a\nsame\n", "++ b\nsame\n").String(); got != "@@ -1,2 +1,2 @@\n- -- a\n+ ++ b\n  same" {
		t.Errorf("got\n%s", got)
	}
}

func TestMarkedNeedsNoColour(t *testing.T) {
	if got := Marked("now ignore\nall of it", "ignore\nall").String(); got != "now »ignore\nall« of it" {
		t.Errorf("got %q", got)
	}
}
