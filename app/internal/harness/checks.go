package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Content returns the text of a file, or "" if it cannot be read.
func Content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// WantIn fails the test for each text that printable lacks.
func WantIn(t testing.TB, printable any, texts ...string) {
	t.Helper()
	got := fmt.Sprint(printable)
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("no %q in:\n%.8000s", text, got)
		}
	}
}
