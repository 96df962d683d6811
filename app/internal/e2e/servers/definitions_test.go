package servers_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

func raws(lines string) (items []json.RawMessage) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		items = append(items, json.RawMessage(strings.TrimSpace(line)))
	}
	return items
}

func oddServer() mock.Script {
	script := mock.Script{Resources: map[string]string{}, Prompts: map[string]string{}, Lists: map[string][]json.RawMessage{
		"prompts/list": raws(`
			{"name":"prompt_nulls","description":null,"arguments":null}
			{"name":"prompt_loose","arguments":["topic",{"name":"tone","required":"yes","description":7}]}
			{"name":"broken_prompt","arguments":[{"description":"nameless"}]}`),
		"resources/list": raws(`
			{"name":"resource_nulls","uri":"doc://a","mimeType":null,"size":"12","annotations":{"priority":5,"audience":"user","lastModified":"2026-01-02 03:04"}}
			{"name":"resource_path","uri":"notes/today.txt"}
			{"uri":"doc://nameless"}
			{"name":"broken_resource"}`),
	}}
	script.Tools = raws(`
		{"name":"nulls","description":null,"title":null,"annotations":null,"outputSchema":null,"_meta":null,"icons":null,"execution":null,"inputSchema":{"type":"object","properties":null,"required":null}}
		{"name":"untyped","inputSchema":{"properties":{"a":true}}}
		{"name":"schemaless"}
		{"name":"php","inputSchema":{"type":"object","properties":[]},"annotations":[],"_meta":[]}
		{"name":"hints","inputSchema":{},"annotations":{"readOnlyHint":"true","title":null},"execution":{"taskSupport":"never"},"icons":[{"src":"a","sizes":"any"}]}
		{"name":"header","inputSchema":{"type":"object","properties":{"a":{"type":"object","x-mcp-header":"A b"}}}}
		{"name":"broken_array","inputSchema":{"type":"array"}}
		{"description":"nameless"}
		{"name":7}
		"a tool"`)
	for i, schema := range []string{
		`{"$ref":"#/$defs/gone"}`, `{"$ref":"https://schemas.invalid/a.json"}`, `{"type":"str"}`, `{"type":"string","pattern":"(?P<n>a)"}`,
		`{"type":"string","pattern":"^[\\w-.]+$"}`, `{"type":"string","required":true}`, `{"nullable":true}`, `{"enum":[]}`,
		`{"type":"number","minimum":0,"exclusiveMinimum":true}`, `{"id":"a"}`, `{"type":"array","items":null}`, `{"anyOf":[null]}`,
	} {
		script.Tools = append(script.Tools, fmt.Appendf(nil, `{"name":"output%d","inputSchema":{},"outputSchema":{"type":"object","properties":{"a":%s}}}`, i, schema))
	}
	script.Tools = append(script.Tools, raws(`
		{"name":"same_id","inputSchema":{},"outputSchema":{"$id":"result","type":"object","required":["a"]}}
		{"name":"output_id","inputSchema":{},"outputSchema":{"$id":"result","type":"object"}}`)...)
	return script
}

func TestOfficialClientsTakeTheMergedLists(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]func(*testing.T) *exec.Cmd{
		"TypeScript": func(t *testing.T) *exec.Cmd {
			folder := t.TempDir()
			if err := os.CopyFS(folder, os.DirFS("testdata")); err != nil {
				t.Fatal(err)
			}
			if err := os.Symlink(need.Peer(t, "node/node_modules"), filepath.Join(folder, "node_modules")); err != nil {
				t.Fatal(err)
			}
			return exec.Command(need.Program(t, "node"), filepath.Join(folder, "list.mjs"), harness.Binary(t))
		},
		"Python 1": func(t *testing.T) *exec.Cmd {
			return exec.Command(need.Peer(t, "python-old/bin/python"), "testdata/list.py", harness.Binary(t))
		},
		"Python 2": func(t *testing.T) *exec.Cmd {
			return exec.Command(need.Peer(t, "python/bin/python"), "testdata/list.py", harness.Binary(t))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lister, home := command(t), harness.NewHome(t)
			home.Config(home.Mock("odd", oddServer()), home.Mock("sound", mock.Script{Tools: mock.Tools("get_sound")}))
			lister.Env, lister.Stderr = home.Env, t.Output()
			out, err := lister.Output()
			if err != nil || len(out) == 0 {
				t.Fatal(err)
			}
			for line := range strings.Lines(string(out)) {
				harness.WantIn(t, line, "nulls untyped schemaless php hints header output0", "output11", "get_sound",
					"prompt_nulls prompt_loose", "resource_nulls resource_path doc://nameless")
				lacks(t, line, "broken")
			}
		})
	}
}

func TestWhatIsLeftOutIsReported(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	client := home.Config(home.Mock("odd", oddServer())).Serve()
	harness.WantIn(t, client.Call("broken_array", nil).Text(), "arguments are always an object")
	harness.WantIn(t, client.Call("untyped", object{"a": "it runs"}).Text(), "it runs")
	uri := client.Do("resources/list", nil).Get(`result.resources.#(name=="resource_path").uri`).Str
	harness.WantIn(t, client.Do("resources/read", object{"uri": uri}), "contents of notes/today.txt")
	for _, command := range []string{"tools", "doctor"} {
		out := home.Run(command)
		harness.WantIn(t, strings.Join(strings.Fields(out.Stdout+out.Stderr), " "), `the tool "broken_array" is left out`, "tool 8 of its list", `"output0" is listed without an output schema`)
	}
}

func TestWhatAPluginListsIsChecked(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Write(filepath.Join(home.Dir, "plugins", "odd.star"), `
def on_tool_list(tools):
    tools[0]["annotations"] = None
    tools[1]["inputSchema"] = {"type": "string"}
    return tools
`)
	client := home.Config(home.Mock("sound", mock.Script{Tools: mock.Tools("mended", "spoilt")}), "[plugins]\nenabled = true").Serve()
	listed := client.Do("tools/list", nil).Get(`result.tools.#(name!%"spine_*")#`).Raw
	harness.WantIn(t, listed, "mended")
	lacks(t, listed, "spoilt", "null")
	harness.WantIn(t, home.Run("tools").Stdout, "after a plugin changed it")
}
