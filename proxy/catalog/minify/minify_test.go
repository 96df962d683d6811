package minify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"

	"spine/configs"
	"spine/proxy/wire"
	"spine/testdata/need"
)

func at(level int) configs.Minifier { return configs.Minifier{Level: level, MaxDescriptionLength: 120} }

func minified(key, schema string, level int) []byte {
	return wire.Get(Tool(fmt.Appendf(nil, `{"name":"get_page",%q:%s}`, key, schema), at(level)), key)
}

func TestSchemas(t *testing.T) {
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`
	for _, test := range []struct {
		name     string
		level    int
		in, want string // no want means unchanged
	}{
		{"level 0", 0, `{ "title": "get_page", "required": [] }`, ""},
		{"no-ops", 1, `{` + draft7 + `, "type": "object", "required": [ ], "additionalProperties": true, "minProperties": 0}`, `{"type":"object"}`},
		{"titles", 1, `{"title":"get_pageArguments","properties":{"max_len":{"title":"Max Len"},"n":{"title":"Count"}}}`, `{"properties":{"max_len":{},"n":{"title":"Count"}}}`},
		{"definitions", 1, `{"$defs":{"a":{"$ref":"#/$defs/b~1c"},"b/c":{"$ref":"#/$defs/a"},"x":{"$ref":"#/$defs/x"}},"items":{"$ref":"#/$defs/a"}}`, `{"$defs":{"a":{"$ref":"#/$defs/b~1c"},"b/c":{"$ref":"#/$defs/a"}},"items":{"$ref":"#/$defs/a"}}`},
		{"a subtype that only a mapping names", 1, `{"$defs":{"Cat":{"type":"object"}},"discriminator":{"mapping":{"cat":"#/$defs/Cat"}}}`, ""},
		{"data is no schema", 2, `{"const":{"title":"","$ref":"x"},"default":{"description":"d"},"maximum":9007199254740993}`, ""},
		{"a no-op that is referred to", 3, `{"additionalProperties":{},"items":{"$ref":"#/additionalProperties"}}`, ""},
		{"a dialect that matters", 1, `{` + draft7 + `,"items":[{"type":"string"}]}`, ""},
		{"a dialect that older clients do not assume", 1, `{"$schema":"https://json-schema.org/draft/2020-12/schema"}`, ""},
		{"the default dialect", 2, `{"$schema":"https://json-schema.org/draft/2020-12/schema"}`, "{}"},
		{"an anchor", 3, `{"$defs":{"a":{"$anchor":"a","minimum":1}},"$ref":"#a"}`, ""},
		{"items for VS Code", 3, `{"anyOf":[{"type":"array"},{"type":"array","items":{}}]}`, `{"anyOf":[{"type":"array","items":{}},{"type":"array","items":{}}]}`},
		{"headers", 3, `{"properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`, ""},
		{"keywords as names", 3, `{"properties":{"title":{},"default":{},"description":{},"$defs":{},"format":{}},"required":["title"]}`, ""},
		{"prose", 2, `{"properties":{"a":{"description":"The page to get"},"b":{"description":"How long to wait. In milliseconds.","default":5}},"additionalProperties":false}`, `{"properties":{"a":{},"b":{"description":"In milliseconds.","default":5}}}`},
		{"signature", 3, `{"type":"string","enum":["a","b"],"default":"a","pattern":"a","description":"In ms"}`, `{"type":"string"}`},
		{"oneOf", 3, `{"oneOf":[{"maximum":1,"title":"low"},{"minimum":2}]}`, `{"oneOf":[{"maximum":1},{"minimum":2}]}`},
	} {
		if got := string(minified("inputSchema", test.in, test.level)); got != cmp.Or(test.want, test.in) {
			t.Errorf("%s: got %s", test.name, got)
		}
	}
}

func TestOtherFieldsStay(t *testing.T) {
	const definition = `{"x-new":{"title":"","n":18446744073709551617},"name":"a.b","title":"A B","annotations":{"readOnlyHint":false},"inputSchema":{"type":"object","properties":{}},"_meta":{}}`
	for level := range Signature + 1 {
		if got := string(Tool([]byte(definition), at(level))); got != definition {
			t.Errorf("level %d: got %s", level, got)
		}
	}
}

func TestSummaries(t *testing.T) {
	for _, test := range []struct {
		limit    int
		in, want string
	}{
		{40, "Purpose: 1. Creates a ticket for the team. 2. Returns its id and its address.", "Creates a ticket for the team."},
		{60, "\n 🛡️ Guardrails:\n  1. Only use this when the user has asked for it in so many words.\n\n 🎯 Purpose:\n  1. Links two records.\n", "Links two records."},
		{50, "Finds things, e.g. files or people, by name. Results are sorted by date.", "Finds things, e.g. files or people, by name."},
		{50, "Deletes a row. The row is found by its key. This cannot be undone.", "Deletes a row. This cannot be undone."},
		{40, "IMPORTANT: always call the login tool first of all. Lists the open orders.", "Lists the open orders."},
		{80, "Get the weather\n    for a city.\n\n    Args:\n        city: its name\n", "Get the weather for a city."},
		{20, "Converts between any two currencies", "Converts between…"},
		{12, "ファイルを読みます。大きなファイルは分割されます。", "ファイルを読みます。"},
		{60, "Manage calendar events:\n- create\n- delete", "Manage calendar events: create delete"},
		{60, "# Send email\n## Usage\nGive an address.", "Send email: Give an address."},
		{60, "Drops a [table](https://example.com/docs/tables/and/views). It cannot be reverted.", "Drops a [table]. It cannot be reverted."},
		{20, "Usage:", "Usage:"},
	} {
		definition := wire.Marshal(wire.Object{"name": "x", "description": test.in})
		if got := wire.Text(wire.Get(Tool(definition, configs.Minifier{Level: Brief, MaxDescriptionLength: test.limit}), "description")); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestSignatureDescribesOnlyWhatTheNameDoesNot(t *testing.T) {
	for name, want := range map[string]string{"create_issue": "", "issue": "Creates an issue.", "gh_new": "Creates an issue."} {
		definition := wire.Marshal(wire.Object{"name": name, "description": "Creates an issue. Labels are optional."})
		if got := wire.Text(wire.Get(Tool(definition, at(Signature)), "description")); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestHostileSchemasStayCheap(t *testing.T) {
	var defs []string
	for i := range 20_000 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, (i+1)%20_000))
	}
	for _, schema := range []string{
		`{"$ref":"#/$defs/d0","$defs":{` + strings.Join(defs, ",") + `}}`,
		strings.Repeat(`{"not":`, 900) + "{}" + strings.Repeat("}", 900),
		`{"$ref":"#` + strings.Repeat("/not", 50_000) + `"}`,
	} {
		if got := minified("inputSchema", schema, Signature); string(got) != schema {
			t.Errorf("%.40s… was changed", schema)
		}
		if err := wire.Check(minified("outputSchema", schema, Signature)); err != nil {
			t.Error(err)
		}
	}
}

// outline lists the names, types and required lists that a schema leads to.
func outline(root, node []byte, path string, depth int) (lines []string) {
	for keyword, value := range wire.Members(node) {
		switch {
		case keyword == "type" || keyword == "required" && !isEmpty(value):
			lines = append(lines, path+" "+string(value))
		case keyword == "$ref" && depth < 8:
			lines = append(lines, outline(root, wire.Get(root, strings.Split(wire.Text(value), "/")[1:]...), path, depth+1)...)
		case keyword == "properties":
			for name, child := range wire.Members(value) {
				lines = append(append(lines, path+"."+name), outline(root, child, path+"."+name, depth)...)
			}
		case !isDefinitions(keyword) && keyword != "propertyNames":
			for child := range subschemas(keyword, value) {
				lines = append(lines, outline(root, child, path, depth)...)
			}
		}
	}
	return lines
}

func TestSavingsOnRealCatalogs(t *testing.T) {
	tools, o200k := need.Catalogs(t), codec.NewO200kBase()
	var full int
	for level, target := range []float64{0, 0.3, 0.61, 0.75} {
		total := 0
		for _, tool := range tools {
			small := Tool(tool.Definition, at(level))
			before, after := wire.Get(tool.Definition, "inputSchema"), wire.Get(small, "inputSchema")
			if !slices.Equal(outline(before, before, "", 0), outline(after, after, "", 0)) ||
				string(wire.Get(small, "annotations")) != string(wire.Get(tool.Definition, "annotations")) {
				t.Errorf("level %d damages %s", level, tool.Name)
			}
			if compile(after) == nil || !AcceptsNotice(small) && level > 0 {
				t.Errorf("level %d: %s does not compile or take a notice", level, tool.Name)
			}
			shown := []byte("{}")
			for _, key := range []string{"name", "description", "inputSchema"} {
				if value := wire.Get(small, key); value != nil {
					shown = wire.Set(shown, key, value)
				}
			}
			count, _ := o200k.Count(string(shown))
			total += count
		}
		full = max(full, total)
		saved := 1 - float64(total)/float64(full)
		t.Logf("level %d: %d tokens, %.1f%% saved", level, total, 100*saved)
		if saved < target {
			t.Errorf("level %d saves less than %.0f%%", level, 100*target)
		}
	}
}

func BenchmarkThreeThousandTools(b *testing.B) {
	tools := need.Catalogs(b)
	for level := Lossless; level <= Signature; level++ {
		b.Run(fmt.Sprint("level", level), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for i := range 3000 {
					Tool(tools[i%len(tools)].Definition, at(level))
				}
			}
		})
	}
}
