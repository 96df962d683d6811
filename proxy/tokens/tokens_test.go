package tokens

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/tiktoken-go/tokenizer/codec"

	"spine/proxy/wire"
)

var o200k = sync.OnceValue(codec.NewO200kBase)

const japanese = `先週の会議では、来年度の予算と新しい製品の発売時期について話し合いました。営業部からは、春までに試作品を用意してほしいという要望が出ています。
一方、開発チームはデータベースの移行がまだ終わっていないため、スケジュールの見直しが必要だと説明しました。設定ファイルを変更した場合は、サーバーを再起動してください。
雨の日の午後、祖母は縁側でお茶を飲みながら、子どものころに住んでいた村の話をしてくれた。川には魚がたくさんいて、夏になると毎日のように泳いだそうだ。
`

const greekProse = `Στη συνάντηση της περασμένης εβδομάδας συζητήσαμε τον προϋπολογισμό του επόμενου έτους και την κυκλοφορία του νέου προϊόντος.
Αν αλλάξετε το αρχείο ρυθμίσεων, πρέπει να επανεκκινήσετε τον διακομιστή για να ισχύσουν οι αλλαγές.
`

func samples(t testing.TB) map[string]string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data[:min(len(data), 16<<10)])
	}
	var rows []wire.Object
	for i, word := range strings.Fields(read("LICENSE"))[:150] {
		rows = append(rows, wire.Object{"id": i * 37, "label": word, "open": i%3 == 0, "updated": fmt.Sprintf("2026-03-%02dT09:15:00Z", i%28+1)})
	}
	indented, _ := json.MarshalIndent(rows, "", "  ")
	return map[string]string{
		"prose": read("LICENSE") + read("PATENTS"), "code": read("src/net/http/server.go"), "more code": read("src/go/parser/parser.go"),
		"JSON": string(wire.Marshal(rows)), "indented JSON": string(indented), "CRLF": strings.ReplaceAll(string(indented), "\n", "\r\n"),
		"Greek": greekProse, "Japanese": japanese, "long Japanese": strings.Repeat(japanese, 25),
	}
}

// asciiOnly quotes text as Python's json module does.
func asciiOnly(text string) []byte {
	var literal []byte
	for _, unit := range utf16.Encode([]rune(string(wire.Quote(text)))) {
		if unit < 0x80 {
			literal = append(literal, byte(unit))
		} else {
			literal = fmt.Appendf(literal, `\u%04x`, unit)
		}
	}
	return literal
}

func result(literal []byte) []byte {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, literal)
}

func TestEstimatesStayNearO200k(t *testing.T) {
	for kind, text := range samples(t) {
		want, _ := o200k().Count(text)
		for form, got := range map[string]int{
			"plain": Text([]byte(text)), "in a result": Result(result(wire.Quote(text))), "escaped": Result(result(asciiOnly(text))),
		} {
			miss := float64(got-want) / float64(want)
			t.Logf("%s, %s: %d for %d (%+.1f%%)", kind, form, got, want, 100*miss)
			if math.Abs(miss) > 0.15 {
				t.Errorf("%s, %s: more than 15%% off", kind, form)
			}
		}
	}
}

func TestResultCountsWhatTheModelReads(t *testing.T) {
	text := wire.Quote(japanese)
	alone := Literal(text)
	picture := func(width, height int) string {
		var file bytes.Buffer
		if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
			t.Fatal(err)
		}
		return `{"content":[{"type":"image","mimeType":"image/png","data":"` + base64.StdEncoding.EncodeToString(file.Bytes()) + `"}]}`
	}
	for name, test := range map[string]struct {
		body string
		want int
	}{
		"twin":       {fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"structuredContent":{"data":%s}}`, text, text), alone},
		"structured": {fmt.Sprintf(`{"structuredContent":{"a":%s},"content":[]}`, text), alone},
		"_meta last": {fmt.Sprintf(`{"content":[],"structuredContent":{"a":%s},"_meta":{"b":%[1]s}}`, text), alone},
		"two blocks": {fmt.Sprintf(`{"content":[{"type":"text","text":%s},{"type":"resource","resource":{"text":%s}}]}`, text, text), 2 * alone},
		"_meta":      {fmt.Sprintf(`{"_meta":{"text":%s},"contents":[{"text":%s}]}`, text, text), alone},
		"prompt":     {fmt.Sprintf(`{"messages":[{"role":"user","content":{"type":"text","text":%s}}]}`, text), alone},
		"image":      {picture(750, 400), 400},
		"huge image": {picture(2000, 1500), largestImage},
		"audio":      {`{"content":[{"type":"audio","data":"` + strings.Repeat("UklG", 1<<18) + `"}]}`, largestImage},
		"nothing":    {"", 0},
	} {
		if got := Result([]byte(test.body)); got < test.want || got > test.want*11/10 {
			t.Errorf("%s: %d tokens, want about %d", name, got, test.want)
		}
	}
}

func TestToolLeavesOutWhatTheModelIsNotShown(t *testing.T) {
	shown := `{"name":"read_file","description":"Read the whole of a file as text.","inputSchema":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}}`
	want, _ := o200k().Count(shown)
	got := Tool(wire.Set([]byte(shown), "icons", wire.Quote(japanese)))
	if math.Abs(float64(got-want)) > 0.15*float64(want) {
		t.Errorf("%d tokens, want about %d", got, want)
	}
}

func FuzzEstimate(f *testing.F) {
	f.Add(result(asciiOnly(japanese)), 3)
	f.Add([]byte(`\ud83d\`), 400)
	f.Fuzz(func(t *testing.T, part []byte, times int) {
		text := bytes.Repeat(part, times&511)
		for _, got := range []int{Text(text), Result(part), Result(result([]byte(`"` + string(text) + `"`)))} {
			if got < 0 || got > 3*(len(text)+len(part))+largestImage {
				t.Fatalf("%d tokens for %d bytes", got, len(text))
			}
		}
	})
}

func BenchmarkResult(b *testing.B) {
	texts := samples(b)
	for _, kind := range []string{"code", "JSON", "long Japanese"} {
		for _, size := range []int{64, 1 << 10, 16 << 10, 1 << 20} {
			body := result(wire.Quote(strings.Repeat(texts[kind], 1+size/8000)[:size]))
			b.Run(fmt.Sprintf("%s/%d", kind, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					Result(body)
				}
			})
		}
	}
}
