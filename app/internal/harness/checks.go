package harness

import (
	"os"
	"strings"
	"testing"
)

// Content returns the text of a file, or "" if it cannot be read.
func Content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// WantIn fails the test for each text that got lacks.
func WantIn(t testing.TB, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("no %q in:\n%s", text, got)
		}
	}
}
