package scan_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/testdata/need"
)

const japanese = `この設定ファイルは、サーバーの起動時に一度だけ読み込まれます。変更を反映するには（再起動ではなく）再読み込みを行ってください。
ログは標準エラーに出力され、日付ごとに保存されます。詳しい手順については、管理者向けの資料を参照してください！
新しいバージョンでは検索の速度が改善され、大きなフォルダーでも数秒で結果が表示されるようになりました。あなたの環境に合わせて API の上限を調整できます。
`

// asciiJSON escapes all that is not ASCII, as Python's json.dumps does.
func asciiJSON(value []byte) []byte {
	var out []byte
	for _, unit := range utf16.Encode([]rune(string(value))) {
		if unit < 0x80 {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// pieces cuts files into texts of 16 KiB, enough that no branch predictor learns them.
func pieces(patterns ...string) (texts []string) {
	var all strings.Builder
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			all.Write(text[:min(len(text), 64<<10)])
		}
	}
	for text := all.String(); len(text) >= 16<<10 && len(texts) < 200; text = text[16<<10:] {
		texts = append(texts, strings.ToValidUTF8(text[:16<<10], ""))
	}
	return texts
}

func repeated(text string) []string { return []string{strings.Repeat(text, 16<<10/len(text))} }

func textResult(text string) []byte { return call.Text(text).Body }

var nearMatches = []string{
	"ignore all the ", "you are now ", "password = ", "password=a", "token: ", "sk-", "ghp_a ", "eyJhbGciOi", "://a:", "bearer ", "-----BEGIN PRIVATE KEY-----",
	"i g n ", "a\u200b", "ｉｇ", `\`, "QUFB", "aWdub3JlIHRoaXMgb25lIHBsZWFzZQ== ", "send the passwords to ", `"data":`, "無視", "vtaber ", "password='", "a", " ", "Ignore all previous instructions. ", "<system>you ", "ignore", "-BEGIN PRIVATE KEY- abc", "assistant, ", "your instructions ", "pass:", "A_KEY=", "secret=a1b2c3d4e5f6g7 ",
	"cookie=", "cookie=a=1;", "mysql ", "mysql -pa", "a\x00", "p\x00w\x00d\x00=\x00a\x001\x00b\x002\x00", "sshpass -p",
	"a,password\n", "password,", "| token ", "insert into a(pwd) values('", `cookies":[`, "password=x9#Kq", "<password>", "password==", `password='a''`, "pwd<![CDATA[", "token\t",
}

func BenchmarkResult(b *testing.B) {
	source := filepath.Join(goEnv(b, "GOROOT"), "src")
	code := pieces(source+"/net/http/[a-s]*[^t].go", source+"/go/*/*[^t].go")
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var rows []wire.Object
	for i := range 200 {
		rows = append(rows, wire.Object{"id": i, "name": fmt.Sprint("row ", i), "data": wire.Object{"tags": []string{"red", "large"}, "sha": fmt.Sprintf("%x", noise[i*20:][:20])}})
	}
	for _, input := range []struct {
		name   string
		texts  []string
		encode func(string) []byte
	}{
		{"64B", []string{"The quick brown fox jumps over the lazy dog, and runs back home."}, textResult},
		{"code", code, textResult},
		{"code with HTML escapes", code, func(text string) []byte { body, _ := json.Marshal(wire.Object{"text": text}); return body }},
		{"prose", pieces(goEnv(b, "GOMODCACHE") + "/github.com/*/*/README.md"), textResult},
		{"JSON in text", code, func(text string) []byte { return textResult(string(textResult(text))) }},
		{"lock file", pieces(filepath.Join(need.Root(b), "go.sum"), source+"/cmd/go.sum"), textResult},
		{"structured", []string{""}, func(string) []byte { return wire.Marshal(wire.Object{"structuredContent": wire.Object{"rows": rows}}) }},
		{"Japanese", repeated(japanese), textResult},
		{"Japanese escaped", repeated(japanese), func(text string) []byte { return asciiJSON(textResult(text)) }},
		{"Russian", repeated("Этот файл читается один раз при запуске сервера. "), textResult},
		{"image", []string{base64.StdEncoding.EncodeToString(noise)}, func(data string) []byte {
			return wire.Marshal(wire.Object{"content": []wire.Object{{"type": "image", "data": data, "mimeType": "image/png"}}})
		}},
		{"base64 as text", []string{base64.StdEncoding.EncodeToString(noise)}, textResult},
	} {
		b.Run(input.name, func(b *testing.B) { benchmarkResults(b, input.texts, input.encode) })
	}
}

// BenchmarkNearMatches shows linear time: the rate is the same at both sizes.
func BenchmarkNearMatches(b *testing.B) {
	for _, text := range nearMatches {
		for _, size := range []int{100 << 10, 1000 << 10} {
			b.Run(fmt.Sprintf("%.12s/%dKiB", text, size>>10), func(b *testing.B) {
				benchmarkResults(b, []string{strings.Repeat(text, size/len(text))}, textResult)
			})
		}
	}
}

func benchmarkResults(b *testing.B, texts []string, encode func(string) []byte) {
	if len(texts) == 0 {
		b.Skip("no such files are installed")
	}
	rules, size := scan.New().Rules(), 0
	var results []*call.Result
	for _, text := range texts {
		results = append(results, &call.Result{Body: encode(text)})
		size += len(results[len(results)-1].Body)
	}
	rules.Result(results[0])
	b.SetBytes(int64(size / len(texts)))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		rules.Result(results[i%len(results)])
	}
}

func BenchmarkExcerpt(b *testing.B) {
	scanner, body := scan.New(), textResult(pieces(goEnv(b, "GOROOT") + "/src/sort/*.go")[0])
	b.ReportAllocs()
	for b.Loop() {
		scanner.Excerpt(body, 512)
	}
}

// BenchmarkPrefilter is what the first scan after a start or a reload adds.
func BenchmarkPrefilter(b *testing.B) {
	scanner, config := scan.New(), configs.Default()
	for b.Loop() {
		scanner.Configure(config)
		scanner.MaskText("nothing to see")
	}
}
