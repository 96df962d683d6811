// Bench times the built binary from outside, beside a direct connection and a
// plain byte relay. Its arguments choose among the parts that main lists. Other
// proxies take part where .ci/install has put them. All traffic
// stays on pipes and loopback.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
)

// bench holds the programs and a scratch folder.
type bench struct {
	*inputs
	dir   string
	homes int
}

var (
	spineBinary = flag.String("spine", "", "time this binary instead of building one")
	otherBuilds = flag.String("beside", "", "other builds of spine to time in the same run, separated by commas")
	rowPattern  = flag.String("rows", "", "measure only the rows whose titles match this regular expression")
)

func wanted(title string) bool { return must(regexp.MatchString(*rowPattern, title)) }

func main() {
	flag.Parse()
	b := &bench{inputs: newInputs(), dir: must(os.MkdirTemp("", "spine-bench"))}
	defer os.RemoveAll(b.dir)
	b.build("./app/internal/bench/relay", "./app/internal/bench/upstream")
	if *spineBinary == "" {
		*spineBinary = b.path("spine")
		b.build(".")
	}
	fmt.Printf("%s/%s, %d cores, %s. Medians; default guards, rate limits raised.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	for _, part := range []struct {
		name string
		run  func()
	}{{"targets", b.targets}, {"peers", b.peers}, {"http", b.http}, {"wide", b.wide}, {"windows", b.windows}, {"hooks", b.hooks}, {"changes", b.changes}, {"queries", b.queries}, {"sandbox", b.sandbox}, {"flow", b.flow}} {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
			part.run()
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) build(packages ...string) {
	command := exec.Command("go", append([]string{"build", "-tags", "NODOWNLOAD", "-o", b.dir}, packages...)...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(command.Run())
}
