package query

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	RunHelper()
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestAnswers(t *testing.T) {
	const rows = `[{"id":1,"name":"ash"},{"id":12345678901234567890,"name":"é\n"}]`
	for _, test := range []struct {
		Query
		want string
	}{
		{Query{Result: Result{Text: rows}, JQ: ".[1]"}, `{"id":12345678901234567890,"name":"é\n"}`},
		{Query{Result: Result{Text: "Found [2] rows:\n```json\n" + rows + "\n```"}, JQ: ".[0].name"}, `"ash"`},
		{Query{Result: Result{Text: "{\"a\":1}\r\n{\"a\":2}\r\n"}, JQ: "map(.a) | add"}, "3"},
		{Query{Result: Result{Text: `[{'n': None, 'ok': True, 's': "it's", 't': ('\xe9', b'a', -1.5e3)}]`}, JQ: ".[0]"}, `{"n":null,"ok":true,"s":"it's","t":["é","a",-1.5e3]}`},
		{Query{Result: Result{Text: `[{1: nan, 'p': Decimal('1)'), 'at': datetime.date(2024, 1, 2)}]`}, JQ: ".[0]"}, `{"1":null,"at":"datetime.date(2024, 1, 2)","p":"Decimal('1)')"}`},
		{Query{Result: Result{Text: "{\n// it's on\n\"a\": /* } */ \"//\",\n}"}, JQ: ".a"}, `"//"`},
		{Query{Result: Result{Text: `[{"loss":1},{"loss":Infinity},{"loss":-inf}]`}, JQ: "map(.loss > 100)"}, "[false,true,false]"},
		{Query{Result: Result{Text: "In [/*] and [f(:\n" + rows}, JQ: ".[0].id"}, "1"},
		{Query{Result: Result{Text: "2 rows", Structured: `{"rows":` + rows + `}`}, JQ: ".rows | length"}, "2"},
		{Query{Result: Result{Text: "[4]", Wrapper: `{"content":"[4]"}`}, JQ: ".content | fromjson[0]"}, "4"},
		{Query{Result: Result{Text: "a\nb"}, JQ: `split("\n")[1]`}, `"b"`},
		{Query{Result: Result{Text: "As shown [1], it holds."}, JQ: ".[0:2]"}, `"As"`},
		{Query{Result: Result{Text: "Some words come first: [1]"}, JQ: ".[0] + 1"}, "2"},
		{Query{Result: Result{Text: rows}, JQ: "[env, $ENV]"}, "[{},{}]"},
		{Query{Result: Result{Text: rows}, JQ: ".[].name", Grep: "^a"}, "1:ash"},
		{Query{Result: Result{Text: "a\r\nb\r\nC\r\nd\r\ne\r\nf\r\nc\r\n"}, Grep: "(?i)^c$", Context: 1}, "2-b\n3:C\n4-d\n--\n6-f\n7:c"},
		{Query{Result: Result{Text: strings.Repeat("-", 5000) + "needle"}, Grep: "needle"}, "1:…" + strings.Repeat("-", margin) + "needle…"},
	} {
		if got := test.answer(); string(got.Text) != test.want || got.Failure != "" {
			t.Errorf("%s %s: got %q, %s", test.JQ, test.Grep, got.Text, got.Failure)
		}
	}
}

func TestABadQuerySaysHowToMendIt(t *testing.T) {
	rows := Result{Text: `[{"id":1}]`}
	for want, q := range map[string]Query{
		"after \".[0] | |\"":  {Result: rows, JQ: ".[0] | |"},
		"[1 × {id: number}]":  {Result: rows, JQ: ".id"},
		"[1 × number]":        {Result: Result{Text: "[4]", Wrapper: `{"content":"[4]"}`}, JQ: "select(.id == 4)"},
		"[2 × number]":        {Result: Result{Text: "Many words come before this: [1,2]"}, JQ: ".rows[]"},
		"Use grep":            {Result: Result{Text: "words"}, JQ: ".id"},
		"RE2":                 {Result: rows, Grep: "(?<=a)b"},
		"cannot load module":  {Result: rows, JQ: `import "a" as $a; $a`},
		"input(s)/0 is not a": {Result: rows, JQ: "input"},
	} {
		if got := q.answer().Failure; !strings.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
}

func TestARunawayQueryIsStopped(t *testing.T) {
	for filter, timeout := range map[string]time.Duration{
		"last(repeat(1))":                             300 * time.Millisecond,
		`reduce range(40) as $i ("x"; . + .)`:         time.Minute,
		"reduce range(60) as $i (0; [., .]) | tojson": time.Minute,
	} {
		t.Run(filter, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			if _, err := (Query{Result: Result{Text: "[]"}, JQ: filter}).Run(ctx); err == nil {
				t.Error("it has an answer")
			}
		})
	}
}

func TestOutlines(t *testing.T) {
	var packages []string
	for i := range 30 {
		packages = append(packages, fmt.Sprintf(`"lib/p%02d":{"version":"1.%[1]d"}`, i))
	}
	for text, want := range map[string]string{
		`{"next":null,"rows":[{"id":1,"tags":["a"]},{"id":"2"}]}`:        "JSON: {next: null, rows: [2 × {id: number|string, tags?: [1 × string]}]}\n" + `One item: {"id":1,"tags":["a"]}`,
		`{"packages":{` + strings.Join(packages, ",") + `}}`:             `JSON: {packages: {30 keys such as "lib/p15": {version: string}}}` + "\n" + `One item: {"lib/p15":{"version":"1.15"}}`,
		"[" + strings.Repeat(`{"a":{"b":"}'"}},`, 2*sampleStart) + "{}]": "JSON: [4001 × {a: {b: string}}]\n" + `One item: {"a":{"b":"}'"}}`,
		"# Title\nSee [1].\n## Use\n#!/bin/sh\n":                         "Text: 4 lines, 34 bytes. 2 of 2 headings, by line:\n1 \"# Title\"\n3 \"## Use\"",
	} {
		if got, _ := Outline(Result{Text: text}); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestTheItemOfAnOutlineMayHoldALongArray(t *testing.T) {
	series := "[" + strings.Repeat(`{"a":1},`, sampleStart+sampleStep) + "{}]"
	var members []string
	for i := range objectFields + 1 {
		members = append(members, fmt.Sprintf(`"k%d":%s`, i, series))
	}
	if got, _ := Outline(Result{Text: "{" + strings.Join(members, ",") + "}"}); !strings.Contains(got, `":[{"a":1},{"a":1},`) {
		t.Error(got)
	}
}

func TestGrepFindsWhatTheExpressionMatches(t *testing.T) {
	words := func(of ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(of), 1, 8), func(parts []string) string { return strings.Join(parts, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := words("ab", "B", "é", "(?i)", "|", "a?", "(b|cA)+", "c{2}", ".", "[ab]", "^").Draw(t, "pattern")
		lines := rapid.SliceOfN(words("a", "b", "c", "A", "B", "É", "é"), 1, 20).Draw(t, "lines")
		want := 0
		for _, line := range lines {
			if regexp.MustCompile(pattern).MatchString(line) {
				want++
			}
		}
		if got := (Query{Result: Result{Text: strings.Join(lines, "\n")}, Grep: pattern}).answer(); got.Count != want {
			t.Fatalf("got %d of %d", got.Count, want)
		}
	})
}

func FuzzJSONIsReadAsTheStandardLibraryReadsIt(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e2,null],"a\ud83c\udf89\ud83c\/":true}`, `[{'a': (1,)}, '\x4`, `[[[`, `["\`, "# a\n[0,00]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		outline, _ := Outline(Result{Text: text})
		if len(outline) > 1<<14 {
			t.Errorf("the outline has %d bytes", len(outline))
		}
		var want, got any
		if json.Unmarshal([]byte("["+text+"]"), &want) != nil || len(text) > maxDepth {
			return
		}
		data, _ := dataIn("["+text+"]", false)
		if json.Unmarshal([]byte(encode(data)), &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
