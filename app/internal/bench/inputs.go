package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

type object = map[string]any

// workload is one kind of request, with the results that the server gives in turn.
type workload struct {
	title   string
	name    string // of the tool, or of the file that answers method
	method  string // tools/call if empty
	params  any    // the arguments of a tool, or the params of method
	results [][]byte
	writes  bool
}

// inputs makes workloads from real text: the source of the Go that runs the benchmark.
type inputs struct {
	source string
	random *rand.Rand
}

func newInputs() *inputs {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	var source strings.Builder
	for _, dir := range []string{"go", "net", "encoding", "os", "text", "database", "runtime"} {
		check(filepath.WalkDir(filepath.Join(root, "src", dir)+"/", func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "testdata") {
				source.Write(must(os.ReadFile(path)))
			}
			return err
		}))
	}
	return &inputs{source: source.String(), random: rand.New(rand.NewPCG(1, 2))}
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	check(encoder.Encode(value))
	return bytes.TrimSpace(out.Bytes())
}

func textResult(text string) object {
	return object{"content": []object{{"type": "text", "text": text}}}
}

// varied makes enough different results that no cache or branch predictor learns them.
func varied(size int, result func(size int) any) (results [][]byte) {
	for range min(1000, max(4, 16<<20/size)) {
		results = append(results, encode(result(size)))
	}
	return results
}

func (in *inputs) code(size int) string {
	start := in.random.IntN(len(in.source) - size)
	return strings.ToValidUTF8(in.source[start:start+size], "")
}

func (in *inputs) codeResult(size int) any { return textResult(in.code(size)) }

func (in *inputs) japanese(size int) any {
	phrases := strings.Fields("今日の会議では 新しい設計について 担当者が 来週までに 資料をまとめて 設定ファイルを確認し 東京の支社から " +
		"利用者の要望に応じて 処理の速度を測定した結果 問題は見つかりませんでした。 報告する予定です。 変更を反映してください。 " +
		"データベースの移行は 前回の障害を踏まえて 手順を見直しました。 詳しくは添付の表をご覧ください。")
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(phrases[in.random.IntN(len(phrases))])
	}
	cut := text.String()[:size]
	for !utf8.ValidString(cut) {
		cut = cut[:len(cut)-1]
	}
	return textResult(cut)
}

func (in *inputs) record(depth int) object {
	record := object{
		"id": in.random.Int64(), "sha": fmt.Sprintf("%016x%016x%08x", in.random.Uint64(), in.random.Uint64(), in.random.Uint32()),
		"title": in.code(40), "open": in.random.IntN(2) == 0, "labels": []string{"bug", "area/net"},
	}
	if depth > 0 {
		record["parent"] = in.record(depth - 1)
	}
	return record
}

func (in *inputs) records(size, depth int) (records []object) {
	for total := 0; total < size; {
		records = append(records, in.record(depth))
		total += len(encode(records[len(records)-1]))
	}
	return records
}

func (in *inputs) jsonInText(size int) any {
	return textResult(string(must(json.MarshalIndent(in.records(size*2/3, 0), "", "  "))))
}

func (in *inputs) structured(size int) any {
	return object{"content": []object{}, "structuredContent": object{"items": in.records(size, 20)}}
}

func (in *inputs) image(size int) any {
	pixels := make([]byte, size*3/4)
	for i := range pixels {
		pixels[i] = byte(in.random.Uint32())
	}
	return object{"content": []object{{"type": "image", "mimeType": "image/png", "data": base64.StdEncoding.EncodeToString(pixels)}}}
}

func sizeName(size int) string {
	switch {
	case size >= 1<<20:
		return fmt.Sprintf("%d MiB", size>>20)
	case size >= 1<<10:
		return fmt.Sprintf("%d KiB", size>>10)
	}
	return fmt.Sprintf("%d B", size)
}

func sized(title string, size int, result func(int) any) workload {
	return workload{
		title: title + sizeName(size), name: fmt.Sprint("get_", strings.ToLower(strings.Split(title, " ")[0]), size),
		params: object{"query": "how the scheduler parks a thread"}, results: varied(size, result),
	}
}

// targets are the workloads that the speed targets name.
func (in *inputs) targets() (small, medium, large, crowd, write workload) {
	write = sized("", 64, in.codeResult)
	write.title, write.name, write.writes = "64 B, not read-only", "update_note", true
	return sized("", 64, in.codeResult), sized("", 16<<10, in.codeResult), sized("", 1<<20, in.codeResult), sized("", 1<<10, in.codeResult), write
}

// wide are the other kinds of traffic, each at its usual size and ten times that.
func (in *inputs) wide() (workloads []workload) {
	for _, size := range []int{16 << 10, 160 << 10} {
		arguments := sized("Arguments of ", 64, in.codeResult)
		arguments.title, arguments.name, arguments.params = "Arguments of "+sizeName(size), fmt.Sprint("get_review", size), object{"content": in.code(size)}
		workloads = append(workloads, sized("Japanese text, ", size, in.japanese), sized("JSON inside text, ", size, in.jsonInText),
			sized("Structured and 20 deep, ", size, in.structured), sized("Image, ", size*16, in.image), arguments)
	}
	return workloads
}

func (in *inputs) resource(size int) workload {
	return workload{title: "Resource, " + sizeName(size), name: "resources-read", method: "resources/read", params: object{"uri": "bench://page"},
		results: varied(size, func(size int) any {
			return object{"contents": []object{{"uri": "bench://page", "text": in.code(size)}}}
		})}
}

func (in *inputs) prompt(size int) workload {
	return workload{title: "Prompt, " + sizeName(size), name: "prompts-get", method: "prompts/get", params: object{"name": "review"},
		results: varied(size, func(size int) any {
			return object{"messages": []object{{"role": "user", "content": object{"type": "text", "text": in.code(size)}}}}
		})}
}

// tools makes definitions of the size that real ones have.
func (in *inputs) tools(prefix string, count int) (tools []object) {
	for i := range count {
		properties := object{}
		for _, name := range []string{"owner", "title", "body", "state"} {
			properties[name] = object{"type": "string", "description": in.code(80)}
		}
		tools = append(tools, object{
			"name": fmt.Sprintf("list_%s_%d", prefix, i), "description": in.code(300),
			"inputSchema": object{"type": "object", "properties": properties, "required": []string{"owner"}},
		})
	}
	return tools
}

// serverFolder writes what the benchmark's server needs to answer workloads.
func serverFolder(folder string, tools []object, workloads ...workload) string {
	check(os.MkdirAll(folder, 0o700))
	write := func(name string, lines ...[]byte) {
		check(os.WriteFile(filepath.Join(folder, name+".jsonl"), bytes.Join(lines, []byte("\n")), 0o600))
	}
	for _, w := range workloads {
		write(w.name, w.results...)
		if w.method == "" {
			tools = append(tools, object{
				"name": w.name, "description": w.title, "inputSchema": object{"type": "object"},
				"annotations": object{"readOnlyHint": !w.writes, "destructiveHint": false},
			})
		}
	}
	write("initialize", encode(object{
		"protocolVersion": revision, "serverInfo": object{"name": "bench", "version": "1"},
		"capabilities": object{"tools": object{}, "resources": object{}, "prompts": object{}},
	}))
	write("tools-list", encode(object{"tools": tools}))
	write("prompts-list", encode(object{"prompts": []object{{"name": "review"}}}))
	write("resources-list", encode(object{"resources": []object{{"name": "page", "uri": "bench://page"}}}))
	write("ping", []byte("{}"))
	return folder
}
