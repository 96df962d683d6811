package minify

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"spine/proxy/wire"
)

// compile returns nil for a schema that the validator refuses.
func compile(schema []byte) *jsonschema.Schema {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err != nil || compiler.AddResource("urn:tool", document) != nil {
		return nil
	}
	compiled, _ := compiler.Compile("urn:tool")
	return compiled
}

func accepts(schema *jsonschema.Schema, value []byte) bool {
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	return schema.Validate(document) == nil
}

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }

func drawSchema(t *rapid.T, depth int) []byte {
	schema := []byte("{}")
	for range rapid.IntRange(0, 4).Draw(t, "keywords") {
		keyword := pick(t, `"type":"object"`, `"type":"array"`, `"type":["string","integer"]`, `"additionalProperties":false`,
			`"additionalProperties":true`, `"required":["title"]`, `"required":[]`, `"minimum":2`, `"maximum":2`, `"minLength":2`,
			`"pattern":"^a"`, `"enum":[1,"a"]`, `"minItems":1`, `"maxProperties":1`, `"maxContains":1`, `"title":"A"`, `"default":1`,
			`"description":"In ms."`, `"unevaluatedProperties":false`, `"unevaluatedItems":false`, `"propertyNames":{"maxLength":1}`,
			`"$ref":"#/$defs/a"`, `"$ref":"#/$defs/b"`)
		if depth > 0 && rapid.Bool().Draw(t, "nested") {
			keyword = pick(t, `"properties":{"title":@,"a":@}`, `"properties":{"a":@}`, `"items":@`, `"anyOf":[@,@]`, `"allOf":[@,@]`,
				`"oneOf":[@,@]`, `"not":@`, `"if":@`, `"then":@`, `"else":@`, `"contains":@`, `"additionalProperties":@`,
				`"prefixItems":[@]`, `"patternProperties":{"i":@}`, `"dependentSchemas":{"a":@}`)
			for strings.Contains(keyword, "@") {
				keyword = strings.Replace(keyword, "@", string(drawSchema(t, depth-1)), 1)
			}
		}
		for key, value := range wire.Members([]byte("{" + keyword + "}")) {
			schema = wire.Set(schema, key, value)
		}
	}
	return schema
}

// drawRoot gives references somewhere to lead, without a loop.
func drawRoot(t *rapid.T) string {
	a := bytes.ReplaceAll(drawSchema(t, 1), []byte("$defs/a"), []byte("$defs/b"))
	b := wire.Delete(drawSchema(t, 0), "$ref")
	root := wire.Set(drawSchema(t, 2), "$defs", fmt.Appendf(nil, `{"a":%s,"b":%s}`, a, b))
	return string(wire.Set(root, "$schema", wire.Quote(pick(t, "http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"))))
}

func values() (all [][]byte) {
	plain := []string{`1`, `3`, `"a"`, `"bb"`, `null`, `{}`, `[]`, `{"a":1}`, `[1,3]`}
	for _, shape := range []string{`%s`, `[%s]`, `[1,%s]`, `{"a":%s}`, `{"title":%s}`, `{"title":1,"x":%s}`} {
		for _, value := range plain {
			all = append(all, fmt.Appendf(nil, shape, value))
		}
	}
	return all
}

func TestWhatWasAcceptedStillIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := drawRoot(t)
		before := compile([]byte(schema))
		for level := Lossless; level <= Signature; level++ {
			small := minified("inputSchema", schema, level)
			after := compile(small)
			for _, value := range values() {
				if was, is := accepts(before, value), accepts(after, value); was && !is || level == Lossless && was != is {
					t.Fatalf("level %d turns %s into %s, which judges %s differently", level, schema, small, value)
				}
			}
		}
	})
}

func TestResultWithNoticeStaysValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := drawRoot(t)
		before := compile([]byte(schema))
		for level := range Signature + 1 {
			listed := minified("outputSchema", schema, level)
			after := compile(listed)
			for _, value := range values() {
				noticed := value
				if wire.IsObject(value) && AcceptsNotice(wire.Set(nil, "outputSchema", listed)) {
					noticed = wire.Set(value, NoticeKey, []byte(`["mind"]`))
				}
				if accepts(before, value) && !accepts(after, noticed) {
					t.Fatalf("level %d turns %s into %s, which refuses %s", level, schema, listed, noticed)
				}
			}
		}
	})
}

func TestClosedOutputsTakeANoticeFromLevelOne(t *testing.T) {
	for _, schema := range []string{
		`{"type":"object","properties":{"a":{}},"additionalProperties":false}`,
		`{"type":"object","additionalProperties":{"type":"integer"}}`,
		`{"$ref":"#/$defs/a","$defs":{"a":{"additionalProperties":false}}}`,
	} {
		for level := range Signature + 1 {
			if got := AcceptsNotice(wire.Set(nil, "outputSchema", minified("outputSchema", schema, level))); got != (level > 0) {
				t.Errorf("level %d of %s: %v", level, schema, got)
			}
		}
	}
}

func FuzzTool(f *testing.F) {
	f.Add(`{"$defs":{"a":{"items":{"$ref":"#/$defs/a"}}},"properties":{"b":{"$ref":"#/$defs/a/items","description":"e.g. 5 ms"}}}`, "Purpose: 1. Adds.")
	f.Add(`{"anyOf":[{"$ref":"#"},true],"additionalProperties":false,"type":"array"}`, "## 。\n- x")
	f.Fuzz(func(t *testing.T, schema, description string) {
		definition := fmt.Appendf(nil, `{"name":"a_b","description":%s,"inputSchema":%s,"outputSchema":%[2]s}`, wire.Quote(description), schema)
		if wire.Check([]byte(schema)) != nil || wire.Check(definition) != nil {
			return
		}
		valid := compile([]byte(schema)) != nil
		for level := Lossless; level <= Signature; level++ {
			small := Tool(definition, at(level))
			if err := wire.Check(small); err != nil || !wire.TextIs(wire.Get(small, "name"), "a_b") {
				t.Fatalf("level %d gives %s: %v", level, small, err)
			}
			if valid && (compile(wire.Get(small, "inputSchema")) == nil || compile(wire.Get(small, "outputSchema")) == nil) {
				t.Fatalf("level %d gives a schema that does not compile: %s", level, small)
			}
			if length := len([]rune(wire.Text(wire.Get(small, "description")))); level >= Brief && length > 120 {
				t.Fatalf("level %d leaves %d characters", level, length)
			}
		}
	})
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still choose another
	os.Exit(m.Run())
}
