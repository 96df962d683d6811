package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

// levelVariable lowers the level, as LEVEL or LEVEL:ABI, to try a sandbox as an older kernel would run it.
const levelVariable = "SPINE_SANDBOX"

// Report is what a sandbox stops on this machine, as the self-test has found.
type Report struct {
	Level  confine.Level
	MaxABI int
	Why    string   // no better level works
	Open   []string // the ways out that the level leaves
}

// Gaps returns what keeps any sandbox from being enforced.
func (r Report) Gaps() []string {
	switch {
	case r.Level == confine.None:
		return []string{r.Why}
	case len(r.Open) > 0:
		return []string{"on this kernel a server could still " + strings.Join(r.Open, ", and ")}
	}
	return nil
}

// savedReport is good until the machine restarts or spine changes.
type savedReport struct {
	Key string
	Report
}

var lastReport struct {
	sync.Mutex
	savedReport
}

func reportFile() string { return filepath.Join(configs.UserDirs().Cache, "sandbox.json") }

func reportKey() string {
	self, _ := os.Executable()
	stamp, _ := localfs.StampOf(self)
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/user") // a container may share the home
	return fmt.Sprint(stamp, string(boot), namespace, os.Getuid(), os.Getenv(levelVariable))
}

// Machine returns the last self-test's report, and runs one if there is none.
func Machine() Report {
	lastReport.Lock()
	defer lastReport.Unlock()
	key := reportKey()
	if lastReport.Key != key {
		data, _ := os.ReadFile(reportFile())
		_ = json.Unmarshal(data, &lastReport.savedReport) // a damaged one has no key
	}
	if lastReport.Key != key {
		lastReport.savedReport = savedReport{key, SelfTest()}
	}
	return lastReport.Report
}

// SelfTest tries each level, best first, with a program that tries to get out.
func SelfTest() Report {
	only, abi, _ := strings.Cut(os.Getenv(levelVariable), ":")
	report := Report{Level: confine.None}
	report.MaxABI, _ = strconv.Atoi(abi)
	var reasons []string
	for _, level := range confine.Levels() {
		if only != "" && only != string(level) {
			reasons = append(reasons, fmt.Sprintf("$%s rules out %s", levelVariable, level))
			continue
		}
		open, err := tryLevel(Report{Level: level, MaxABI: report.MaxABI})
		if err == nil {
			report.Level, report.Open = level, open
			break
		}
		reasons = append(reasons, fmt.Sprintf("%s failed here (%v)", level, err))
	}
	report.Why = strings.Join(reasons, ", and ")
	if len(confine.Levels()) == 0 {
		report.Why = "spine has no sandbox for " + runtime.GOOS
	}
	if report.Level != confine.None { // a failure may pass, or be mended
		data, _ := json.Marshal(savedReport{reportKey(), report})
		_ = os.MkdirAll(filepath.Dir(reportFile()), 0o700) // without the file, the test runs again
		_ = os.WriteFile(reportFile(), data, 0o600)
	}
	return report
}

// tryLevel returns the ways out that the probe found. All that it tries is made here.
func tryLevel(machine Report) (open []string, err error) {
	const limit = 30 * time.Second
	root, err := os.MkdirTemp("", "spine")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	root = localfs.Real(root)
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := emptyPlan(Request{Config: configs.Default(), Gate: closedGate{}}, machine, root)
	p.path, p.dir = self, p.home()
	p.addSoftware(self)
	scene, closeScene, err := newScene(root)
	if err != nil {
		return nil, err
	}
	defer closeScene()
	p.access[scene.Shown], p.access[scene.Hidden] = confine.Read, confine.Hidden
	if err := p.furnishHome(); err != nil {
		return nil, err
	}
	policy := p.policy()
	policy.Args = confine.HelperArgs(probeRole)
	input, _ := json.Marshal(scene)
	var stdout, stderr bytes.Buffer
	command := &exec.Cmd{Env: []string{}, Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr, WaitDelay: time.Second}
	box, err := confine.Start(command, policy, confine.Outside{Serve: func(conn net.Conn, _ string) {
		_, _ = io.WriteString(conn, proxyGreeting) // the probe reports it
		conn.Close()
	}})
	if err != nil {
		return nil, err
	}
	defer box.Close()
	timer := time.AfterFunc(limit, func() { _ = command.Process.Kill() })
	defer timer.Stop()
	if err := command.Wait(); err != nil {
		return nil, errors.New(strings.TrimSpace(stderr.String() + " " + err.Error()))
	}
	return open, json.Unmarshal(stdout.Bytes(), &open)
}
