package embedding

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// mirror serves a model whose files should both hold "weights".
func mirror(t *testing.T, serve http.HandlerFunc) {
	server, real := httptest.NewServer(serve), files
	t.Cleanup(func() { server.Close(); files = real })
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("weights")))
	files = []file{{"tokenizer.json", sum, 7}, {"onnx/model.onnx", sum, 7}}
}

func TestInstallDownloadsOnceAndRepairs(t *testing.T) {
	var requests, reported atomic.Int64
	mirror(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if strings.Contains(r.URL.Path, "/resolve/main/") {
			fmt.Fprint(w, "newer ")
		}
		fmt.Fprint(w, "weights")
	})
	folder := filepath.Join(t.TempDir(), "model")
	install := func() {
		if err := Install(t.Context(), folder, func(done, _ int64) { reported.Store(done) }); err != nil {
			t.Error(err)
		}
	}
	var together sync.WaitGroup
	for range 3 {
		together.Go(install)
	}
	together.Wait()
	if _, err := Identify(folder); err != nil || requests.Load() != 2 || reported.Load() != 14 {
		t.Fatalf("%d requests, %d bytes, %v", requests.Load(), reported.Load(), err)
	}

	path := filepath.Join(folder, "model.onnx")
	if err := os.WriteFile(path, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	install()
	if data, _ := os.ReadFile(path); string(data) != "weights" || requests.Load() != 3 {
		t.Errorf("%q after %d requests", data, requests.Load())
	}
}

func TestInstallKeepsNothingUnchecked(t *testing.T) {
	for cause, serve := range map[string]http.HandlerFunc{
		"checksum":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Please log in</html>") },
		"status 404": http.NotFound,
		"EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "7")
			fmt.Fprint(w, "wei")
		},
	} {
		t.Run(cause, func(t *testing.T) {
			mirror(t, serve)
			folder := t.TempDir()
			err := Install(t.Context(), folder, func(int64, int64) {})
			if left, _ := filepath.Glob(filepath.Join(folder, "*.*")); err == nil || !strings.Contains(err.Error(), cause) || len(left) > 0 {
				t.Errorf("got %v, and %v is left", err, left)
			}
		})
	}
}

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{"Café Ⱥ ＡＢ": "cafe ⱥ ab", "🎯\x00 go\xff": "go", "ガイド": "ガイド", "": "."} {
		if got := normalize(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
