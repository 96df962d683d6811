package disk

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestPlatformDirs(t *testing.T) {
	bare := func(string) string { return "" }
	for goos, want := range map[string]string{
		"linux":   "h/.config/spine h/.local/share/spine h/.cache/spine h/.local/state/spine",
		"darwin":  "h/Library/Application Support/spine h/Library/Application Support/spine/state h/Library/Caches/spine h/Library/Application Support/spine/run",
		"windows": "h/AppData/Roaming/spine h/AppData/Local/spine h/AppData/Local/spine/cache h/AppData/Local/spine/run",
	} {
		d := platformDirs(goos, "h", bare)
		if got := filepath.ToSlash(strings.Join([]string{d.Config, d.Data, d.Cache, d.Run}, " ")); got != want {
			t.Errorf("%s: got %s", goos, got)
		}
	}
	terminal := platformDirs("linux", "h", func(name string) string { return name })
	if terminal.Run != platformDirs("linux", "h", bare).Run || terminal.Data != filepath.Join("XDG_DATA_HOME", "spine") {
		t.Errorf("with every variable set: %+v", terminal)
	}
}
