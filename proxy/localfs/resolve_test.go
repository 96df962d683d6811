package localfs

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Wherever the system can follow a path through random links, Resolve ends in the same place.
func TestResolveAgreesWithTheSystem(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	top := Real(t.TempDir())
	if err := os.MkdirAll(top+"/a/a/b", 0o700); err != nil {
		t.Fatal(err)
	}
	paths := rapid.Custom(func(t *rapid.T) string {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "b", "link", "..", "."}), 1, 4).Draw(t, "names")
		return strings.Join(names, "/")
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, link := range []string{"/link", "/a/link", "/a/a/link"} {
			os.Remove(top + link)
			if err := os.Symlink(rapid.SampledFrom([]string{"", top + "/"}).Draw(t, "start")+paths.Draw(t, "target"), top+link); err != nil {
				t.Fatal(err)
			}
		}
		for _, name := range rapid.SliceOfN(paths, 10, 10).Draw(t, "paths") {
			place, err := Resolver{}.Resolve(top + "/" + name)
			if want, missing := filepath.EvalSymlinks(top + "/" + name); missing == nil && (err != nil || place.Path != want || !place.Exists() || !place.Mode.IsDir()) {
				t.Fatalf("%s leads to %+v (%v), want %s", name, place, err, want)
			}
		}
	})
}
