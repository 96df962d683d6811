// Upstream is the benchmark's MCP server. It answers at once, from results
// that are ready in a folder: NAME.jsonl holds those of the tool NAME, one a
// line, and they are given in turn. The tool download first fetches its url.
// It serves stdio, or Streamable HTTP if it
// is given an address.
package main

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

type server struct {
	folder  string
	mu      sync.Mutex
	results map[string][][]byte
	turn    int
}

func main() {
	s := &server{folder: os.Args[1], results: map[string][][]byte{}}
	if len(os.Args) > 2 {
		log.Fatal(http.ListenAndServe(os.Args[2], s))
	}
	in, out := bufio.NewReaderSize(os.Stdin, 16<<20), bufio.NewWriterSize(os.Stdout, 64<<10)
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return
		}
		s.answer(out, line)
		if in.Buffered() == 0 {
			out.Flush()
		}
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
	} else if !s.answer(w, request) {
		w.WriteHeader(http.StatusAccepted)
	}
}

// answer reports whether the message wanted an answer.
func (s *server) answer(out io.Writer, message []byte) bool {
	id := gjson.GetBytes(message, "id")
	if !id.Exists() {
		return false
	}
	name := strings.ReplaceAll(gjson.GetBytes(message, "method").Str, "/", "-")
	if name == "tools-call" {
		name = gjson.GetBytes(message, "params.name").Str
	}
	if name == "write_file" { // the one tool that does its work
		arguments := gjson.GetBytes(message, "params.arguments")
		_ = os.WriteFile(arguments.Get("path").Str, []byte(arguments.Get("content").Str), 0o600)
	}
	member, value := `,"result":`, s.next(name)
	if value == nil {
		member, value = `,"error":`, []byte(`{"code":-32601,"message":"Method not found"}`)
	}
	if name == "download" && download(gjson.GetBytes(message, "params.arguments.url").Str) != nil {
		member, value = `,"error":`, []byte(`{"code":-32603,"message":"The download failed"}`)
	}
	for _, part := range [][]byte{[]byte(`{"jsonrpc":"2.0","id":` + id.Raw + member), value, []byte("}\n")} {
		_, _ = out.Write(part)
	}
	return true
}

// download reads a page in large pieces, so that the reader is not what limits the rate.
func download(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, make([]byte, 1<<20))
	return err
}

func (s *server) next(name string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.results[name] == nil {
		lines, err := os.ReadFile(filepath.Join(s.folder, name+".jsonl"))
		if err != nil {
			return nil
		}
		s.results[name] = bytes.Split(bytes.TrimSpace(lines), []byte("\n"))
	}
	s.turn++
	return s.results[name][s.turn%len(s.results[name])]
}
