package need

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// CatalogTool is one tool of a real server.
type CatalogTool struct {
	Server, Name string
	Definition   []byte // as compact JSON
}

// Catalogs returns the tools in ../shared/data/catalogs, server by server.
func Catalogs(t testing.TB) []CatalogTool {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(Shared(t, "catalogs"), "*.json"))
	var tools []CatalogTool
	for _, file := range files {
		data, err := os.ReadFile(file)
		var compact bytes.Buffer
		var list struct{ Tools []json.RawMessage }
		err = errors.Join(err, json.Compact(&compact, data), json.Unmarshal(compact.Bytes(), &list))
		if err != nil {
			t.Fatal(err)
		}
		for _, definition := range list.Tools {
			var tool struct{ Name string }
			if err := json.Unmarshal(definition, &tool); err != nil {
				t.Fatal(err)
			}
			tools = append(tools, CatalogTool{strings.TrimSuffix(filepath.Base(file), ".json"), tool.Name, definition})
		}
	}
	return tools
}
