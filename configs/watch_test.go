package configs

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// watched is a config under watch. Each report arrives as its level or its error.
type watched struct {
	*testing.T
	reports chan string
}

func watch(t *testing.T, path string) watched {
	t.Parallel()
	w := watched{t, make(chan string, 16)}
	w.write(path, level(0))
	go Watch(t.Context(), path, func(c *Config, err error) {
		if err != nil {
			w.reports <- err.Error()
		} else {
			w.reports <- fmt.Sprintf("level %d with %d rules", c.Minifier.Level, len(c.Security.Tools))
		}
	})
	w.expect("level 0")
	return w
}

func level(n int) string {
	return fmt.Sprintf("[minifier]\nlevel = %d\nmax_description_length = 100\n[[security.tools]]\npattern = 'rm'\n", n)
}

func (w watched) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w watched) write(path, text string) { w.must(os.WriteFile(path, []byte(text), 0o600)) }

// expect fails at any other config. It passes over other errors, since on a busy
// machine the test's own save may be seen half-written.
func (w watched) expect(part string) {
	w.Helper()
	for got, limit := "", time.After(time.Minute); !strings.Contains(got, part); {
		if strings.HasPrefix(got, "level") {
			w.Fatalf("reported %q, want %q", got, part)
		}
		select {
		case got = <-w.reports:
		case <-limit:
			w.Fatalf("no report of %q after %q", part, got)
		}
	}
}

func TestWatchFollowsEveryKindOfSave(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	w := watch(t, path)
	w.write(path+".new", level(0)) // unchanged content raises nothing
	w.must(Rename(path+".new", path))
	w.write(path+".new", level(1))
	w.must(Rename(path+".new", path))
	w.expect("level 1")
	w.write(path, level(2))
	w.expect("level 2")
	w.must(Rename(path, path+"~"))
	w.expect("cannot read")
	w.write(path, level(2))
	w.expect("level 2")
}

func TestWatchFollowsASymlink(t *testing.T) {
	path, dir := filepath.Join(t.TempDir(), FileName), t.TempDir()
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	if err := os.Symlink(a, path); err != nil {
		t.Skip(err)
	}
	w := watch(t, path)
	w.write(b, level(1))
	w.must(Rename(b, a))
	w.expect("level 1")
	w.write(b, level(2))
	w.must(os.Symlink(b, path+".new"))
	w.must(Rename(path+".new", path))
	w.expect("level 2")
}

func TestWatchReportsABrokenFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	w := watch(t, path)
	for text, want := range map[string]string{
		"# nothing\n":          "empty",
		"[minifier]\nlevl = 1": `:2: unknown key "minifier.levl"`,
		level(0)[:strings.Index(level(0), "100")+2]: "half-written",
	} {
		w.write(path, text)
		w.expect(want)
	}
	w.write(path, level(0))
	w.expect("level 0 with 1 rules")
	w.write(path, level(0)[:strings.Index(level(0), "[[")])
	w.expect("level 0 with 0 rules")
}

func TestWatchWaitsForAWriterThatStalls(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells that a file is open for writing")
	}
	path := filepath.Join(t.TempDir(), FileName)
	w := watch(t, path)
	file, err := os.Create(path)
	w.must(err)
	head, rules, _ := strings.Cut(level(1), "[[")
	fmt.Fprint(file, head)
	w.expect("half-written")
	fmt.Fprint(file, "[["+rules)
	w.must(file.Close())
	w.expect("level 1 with 1 rules")
}

func TestWatchOutlastsABurstOfChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	w := watch(t, path)
	for i := range 2000 {
		w.must(os.Chtimes(path, time.Time{}, time.Unix(int64(1e9+i), 0)))
	}
	w.write(path, level(1))
	w.expect("level 1")
}
