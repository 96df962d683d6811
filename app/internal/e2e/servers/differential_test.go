package servers_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/popular"
	"spine/testdata/need"
)

// realCall is a call that works offline. Of one whose result varies, only the shape is compared.
type realCall struct {
	tool, args string
	varies     bool
}

// popularCalls holds the servers of package popular that are compared.
func popularCalls() map[string][]realCall {
	return map[string][]realCall{
		"@modelcontextprotocol/server-filesystem": {{"list_allowed_directories", `{}`, false}},
		"@modelcontextprotocol/server-memory":     {{"search_nodes", `{"query":"naïve 日本語"}`, false}, {"read_graph", `{}`, false}},
		"@modelcontextprotocol/server-sequential-thinking": {
			{"sequentialthinking", `{"thought":"a","thoughtNumber":1,"totalThoughts":2,"nextThoughtNeeded":true}`, true},
		},
		"mcp-server-time":           {{"get_current_time", `{"timezone":"Asia/Tokyo"}`, true}, {"get_current_time", `{"timezone":"Nowhere"}`, false}},
		"mcp-server-git":            {{"git_status", `{}`, false}},
		"mcp-server-fetch":          {{"fetch", `{"url":"no address"}`, false}},
		"@playwright/mcp":           {{"browser_resize", `{"width":"wide"}`, false}},
		"@eslint/mcp":               {{"lint-files", `{"filePaths":[]}`, false}},
		"@cyanheads/git-mcp-server": {{"git_wrapup_instructions", `{"acknowledgement":"Y"}`, true}},
		"next-devtools-mcp":         {{"nextjs_docs", `{}`, false}},
		"@antv/mcp-server-chart":    {{"generate_pie_chart", `{"data":[]}`, false}},
		"mcp-searxng":               {{"searxng_web_search", `{}`, false}},
		"mcp-server-kubernetes":     {{"ping", `{}`, false}},
	}
}

// appCalls holds the official examples of Apps, by their programs.
func appCalls() map[string][]realCall {
	return map[string][]realCall{
		"mcp-server-basic-vanillajs":       {{"get-time", `{}`, true}},
		"mcp-budget-allocator-server":      {{"get-budget-data", `{}`, true}},
		"mcp-cohort-heatmap-server":        {{"get-cohort-data", `{}`, true}},
		"mcp-customer-segmentation-server": {{"get-customer-data", `{}`, true}},
		"mcp-scenario-modeler-server":      {{"get-scenario-data", `{}`, false}},
		"mcp-sheet-music-server":           {{"play-sheet-music", `{}`, false}},
		"mcp-system-monitor-server":        {{"get-system-info", `{}`, true}, {"poll-system-stats", `{}`, true}},
		"mcp-transcript-server":            {{"transcribe", `{}`, false}},
		"mcp-pdf-server":                   {{"list_pdfs", `{}`, false}},
	}
}

func TestRealServersAnswerAlikeWithAndWithoutSpine(t *testing.T) {
	t.Parallel()
	calls := popularCalls()
	for _, server := range popular.Servers() {
		if own, compared := calls[server.Package]; compared {
			delete(calls, server.Package)
			t.Run(server.Name(), func(t *testing.T) { compare(t, server.Command(t), own) })
		}
	}
	if len(calls) > 0 {
		t.Errorf("these are not among the popular servers: %v", slices.Collect(maps.Keys(calls)))
	}
	for program, own := range appCalls() {
		t.Run(program, func(t *testing.T) {
			need.Program(t, "node")
			compare(t, []string{need.Peer(t, "apps/node_modules/.bin/"+program), "--stdio"}, own)
		})
	}
}

// startOnce starts a server, and returns a program of the same name that connects
// to it, so that one process answers both sides.
func startOnce(t *testing.T, command []string) (program string) {
	folder := t.TempDir()
	server := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `mkfifo in out; echo; exec "$@" <>in 1<>out`, "sh"}, command...)...)
	server.Dir = folder
	ready, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	_, err := ready.Read(make([]byte, 1))
	program = filepath.Join(folder, filepath.Base(command[0]))
	const script = "#!/bin/sh\ncd \"${0%/*}\"\ncat out & cat >in\nkill $!; wait\n"
	if err := errors.Join(err, os.WriteFile(program, []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	return program
}

// compare has every guard at its default, and only the minifier off.
func compare(t *testing.T, command []string, calls []realCall) {
	t.Parallel()
	program := startOnce(t, command)
	server := harness.Connect(t, exec.Command("sh", program)).Initialize(handshake, appsCapability())
	direct := transcriptOf(server, calls)
	server.Close()

	home := harness.NewHome(t).Config(harness.Server("real", program, command[1:]...), "[minifier]\nlevel = 0")
	client := startHost(home).AwaitTool(calls[0].tool)
	proxied := transcriptOf(client, calls)
	t.Logf("%d answers", len(direct))
	for _, key := range slices.Concat(slices.Collect(maps.Keys(direct)), slices.Collect(maps.Keys(proxied))) {
		if a, b := direct[key], proxied[key]; a != b {
			at := 0
			for at < min(len(a), len(b)) && a[at] == b[at] {
				at++
			}
			from := max(at-100, 0)
			t.Fatalf("%s differs at byte %d\ndirect:        %.400s\nthrough spine: %.400s", key, at, a[from:], b[from:])
		}
	}
}

// transcriptOf lists everything, reads each resource and prompt, and makes the calls.
func transcriptOf(client *harness.Client, calls []realCall) map[string]string {
	transcript := map[string]string{}
	list := func(method, member, key string) (items []gjson.Result) {
		for params := (object{}); params["cursor"] != ""; {
			page := client.Do(method, params).Get("result")
			items, params["cursor"] = append(items, page.Get(member).Array()...), page.Get("nextCursor").Str
		}
		for _, item := range items {
			if name := item.Get(key).Str; !strings.HasPrefix(name, "spine_") {
				transcript[method+" "+name] = item.Raw
			}
		}
		return items
	}
	answer := func(method string, params object) gjson.Result {
		return client.Do(method, params).Get("{result,error}")
	}

	list("tools/list", "tools", "name")
	list("resources/templates/list", "resourceTemplates", "uriTemplate")
	for _, resource := range list("resources/list", "resources", "uri") {
		uri := resource.Get("uri").Str
		transcript["resources/read "+uri] = answer("resources/read", object{"uri": uri}).Raw
	}
	for _, prompt := range list("prompts/list", "prompts", "name") {
		name, args := prompt.Get("name").Str, object{}
		for _, argument := range prompt.Get("arguments.#(required==true)#.name").Array() {
			args[argument.Str] = "example"
		}
		transcript["prompts/get "+name] = answer("prompts/get", object{"name": name, "arguments": args}).Raw
	}
	for _, c := range calls {
		got := answer("tools/call", object{"name": c.tool, "arguments": json.RawMessage(c.args)})
		transcript["tools/call "+c.tool+c.args] = got.Raw
		if c.varies {
			transcript["tools/call "+c.tool+c.args] = shape(got)
		}
	}
	return transcript
}

// shape keeps a value's keys and the types of its parts, and each kind of an array's elements once.
func shape(value gjson.Result) string {
	if !value.IsObject() && !value.IsArray() {
		return value.Type.String()
	}
	var parts []string
	for key, part := range value.ForEach {
		parts = append(parts, key.Str+":"+shape(part))
	}
	return fmt.Sprint(slices.Compact(parts))
}
