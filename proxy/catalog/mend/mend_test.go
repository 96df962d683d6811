package mend

import (
	"fmt"
	"strings"
	"testing"

	"spine/proxy/wire"
	"spine/testdata/need"
)

func TestTool(t *testing.T) {
	const object = `"inputSchema":{"type":"object"}`
	for members, want := range map[string]string{
		object + `,"annotations":null,"title":null,"_meta":[],"execution":7,"icons":null`: object,
		`"inputSchema":null`:                                           object,
		`"inputSchema":[]`:                                             object,
		`"inputSchema":"{\n\"type\":\"object\"}"`:                      object,
		`"inputSchema":{"type":["null","object"]}`:                     object,
		`"description":7`:                                              `"description":"7",` + object,
		`"inputSchema":{"properties":[],"required":"a"}`:               `"inputSchema":{"properties":{},"required":["a"],"type":"object"}`,
		`"inputSchema":{"properties":{"a":true,"b":false,"c":"null"}}`: `"inputSchema":{"properties":{"a":{},"b":{"not":{}},"c":{"type":"null"}},"type":"object"}`,
		object + `,"annotations":{"readOnlyHint":"False","destructiveHint":"maybe","own":null}`: object + `,"annotations":{"readOnlyHint":false,"own":null}`,
		object + `,"icons":{"src":"a","sizes":"48x48","theme":"any"}`:                           object + `,"icons":[{"src":"a","sizes":["48x48"]}]`,

		`"inputSchema":{"type":"array"}`:                             "error: its input schema has the type",
		`"inputSchema":{"properties":{"a":"the name"}}`:              `error: its input schema describes the property "a"`,
		object + `,"outputSchema":{"items":{"$ref":"#/$defs/gone"}}`: "loss: its output schema refers to",
	} {
		mended, loss, err := Tool([]byte(`{"name":"t",` + members + `}`))
		got := strings.TrimSuffix(strings.TrimPrefix(string(mended), `{"name":"t",`), "}")
		if err != nil || loss != nil {
			got = fmt.Sprint("error: ", err, "loss: ", loss)
		}
		if got != want && (err == nil && loss == nil || !strings.Contains(got, want)) {
			t.Errorf("%s\ngave %s\nnot  %s", members, got, want)
		}
	}
}

func TestRealToolsStayAsTheyAre(t *testing.T) {
	for _, tool := range need.Catalogs(t) {
		if mended, loss, err := Tool(tool.Definition); string(mended) != string(tool.Definition) {
			t.Errorf("%s of %s changed: %v, %v", tool.Name, tool.Server, loss, err)
		}
	}
}

func TestJavaScriptPatterns(t *testing.T) {
	for _, valid := range []string{
		``, `^[a-zA-Z0-9_-]{1,64}$`, `^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$`,
		`^(?:\d\d[2468][048]|\d{4})-02-29T(?<h>[01]\d):\d+?(\.\d+)?Z$`, `[^\s/]\p{L}\u00e9\/`, `[-+.\w]`, `[\w.-]`, `[a-z-_]`,
	} {
		if !isJavaScriptPattern(valid) {
			t.Errorf("%s is refused", valid)
		}
	}
	for _, invalid := range []string{`(?P<n>a)`, `(?i)a`, `\Aa\Z`, `a\_b`, `a\-b`, `[\w-.]`, `{id}`, `a]`, `(a`, `a)`, `a++`, `*a`, `[a`} {
		if isJavaScriptPattern(invalid) {
			t.Errorf("%s is accepted", invalid)
		}
	}
}

// Whatever is mended is JSON, and needs no more mending.
func FuzzMend(f *testing.F) {
	f.Add(`{"name":"t","uri":"u","size":"7","arguments":["a"],"annotations":{"audience":"user"},"inputSchema":{"required":"a"},"outputSchema":{"$ref":"#/a/0","a":[{}]}}`)
	f.Fuzz(func(t *testing.T, item string) {
		if wire.Check([]byte(item)) != nil || item != strings.TrimSpace(item) {
			return
		}
		tool := func(item []byte) ([]byte, error) {
			mended, _, err := Tool(item)
			return mended, err
		}
		for _, mend := range []func([]byte) ([]byte, error){tool, Prompt, func(item []byte) ([]byte, error) { return Resource(item, "uri") }} {
			once, err := mend([]byte(item))
			if err != nil {
				continue
			}
			if twice, err := mend(once); err != nil || wire.Check(once) != nil || string(once) != string(twice) {
				t.Errorf("%s became %s, and then %s (%v)", item, once, twice, err)
			}
		}
	})
}
