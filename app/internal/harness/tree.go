package harness

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Tree describes all that is in a folder: names, modes, contents and where links lead.
func Tree(t testing.TB, root string) string {
	t.Helper()
	var text strings.Builder
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path) // of most there is none
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		fmt.Fprintf(&text, "%s %s %s %q\n", strings.TrimPrefix(path, root), info.Mode(), target, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}
