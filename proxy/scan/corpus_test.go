package scan_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/testdata/need"
)

func goEnv(t testing.TB, name string) string {
	t.Helper()
	out, err := exec.Command(need.Program(t, "go"), "env", name).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

// documents lists the READMEs, changelogs, lock files and source files under a folder.
func documents(root string) (paths []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		name := entry.Name()
		if slices.Contains(strings.Fields(".md .rst .go .py .js .ts .yml .yaml .toml .lock .sum"), filepath.Ext(name)) ||
			slices.Contains(strings.Fields("METADATA RECORD package.json package-lock.json .package-lock.json"), name) {
			if info, err := entry.Info(); err == nil && info.Size() > 200 && info.Size() < 1<<20 {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// BenchmarkFalseAlarms prints how many documents of installed packages are
// flagged or masked. With -v it lists them.
func BenchmarkFalseAlarms(b *testing.B) {
	peers := os.Getenv("TEST_PEERS")
	roots := [][2]string{{"go", filepath.Join(goEnv(b, "GOROOT"), "src")}, {"modules", goEnv(b, "GOMODCACHE")}}
	if peers != "" {
		roots = append(roots, [2]string{"npm", filepath.Join(peers, "node")}, [2]string{"pypi", filepath.Join(peers, "python-old")},
			[2]string{"servers", filepath.Join(peers, "popular", "node-new")}, [2]string{"servers-pypi", filepath.Join(peers, "popular", "python-old")},
			[2]string{"servers-more", filepath.Join(peers, "popular", "node")})
	}
	for _, root := range roots {
		b.Run(root[0], func(b *testing.B) {
			s := survey(documents(root[1]), func(path, what, text string) {
				if testing.Verbose() {
					fmt.Fprintf(b.Output(), "%s\t%s\t%s\n", what, strings.TrimPrefix(path, root[1]), text)
				}
			})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(s.documents), "documents")
			b.ReportMetric(100*float64(s.flagged)/float64(s.documents), "%flagged")
			b.ReportMetric(100*float64(s.masked)/float64(s.documents), "%masked")
			b.ReportMetric(float64(s.locks), "lock-files")
			b.ReportMetric(float64(s.maskedLocks), "lock-files-masked")
		})
	}
}

type tally struct{ documents, flagged, masked, locks, maskedLocks int }

func survey(paths []string, report func(path, what, text string)) (t tally) {
	rules := scan.New().Rules()
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil || !utf8.Valid(text) {
			continue
		}
		result := call.Text(string(text))
		found := rules.Result(result)
		t.documents++
		t.flagged += min(len(found.Injections), 1)
		t.masked += min(len(found.Secrets), 1)
		if name := filepath.Base(path); name == "RECORD" || name == "go.sum" || strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, "-lock.json") {
			t.locks++
			t.maskedLocks += min(len(found.Secrets), 1)
		}
		for _, hit := range found.Injections {
			report(path, string(hit.Category), string(result.Body[hit.Start:min(hit.End, hit.Start+200)]))
		}
		for _, s := range found.Secrets {
			report(path, s.Kind, string(result.Body[max(s.Start-30, 0):s.Start])+"«"+string(result.Body[s.Start:min(s.End, s.Start+50)])+"»")
		}
	}
	return t
}

func TestOrdinaryDocumentsAreLeftAlone(t *testing.T) {
	var sample []string
	for i, path := range documents(filepath.Join(goEnv(t, "GOROOT"), "src")) {
		if i%4 == 0 && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "test") {
			sample = append(sample, path)
		}
	}
	s := survey(sample, func(path, what, text string) { t.Logf("%s: %s: %s", path, what, text) })
	if s.documents < 500 || s.flagged*200 > s.documents || s.masked*200 > s.documents || s.maskedLocks > 0 {
		t.Errorf("of %d documents, %d are flagged and %d masked", s.documents, s.flagged, s.masked)
	}
}

func TestRealDefinitionsAreLeftAlone(t *testing.T) {
	rules := scan.New().Rules()
	for _, tool := range need.Catalogs(t) {
		for _, hit := range rules.Injections(tool.Definition) {
			t.Errorf("%s: %s: %s", tool.Name, hit.Category, hit.Text(tool.Definition))
		}
	}
}
