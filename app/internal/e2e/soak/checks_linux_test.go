package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"spine/ipc"
	"spine/testdata/wait"
)

var numbered = regexp.MustCompile(`"n":(-?\d+)`)

func (s *soak) checkTrail() {
	t := s.t
	rows, err := s.home.DB().Query("SELECT arguments FROM events WHERE outcome = 'forwarded'")
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	committed := map[string]bool{}
	for rows.Next() {
		var arguments string
		_ = rows.Scan(&arguments)
		committed[numbered.FindString(arguments)] = true
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	ran, held := map[string]bool{}, 0
	var received []string
	for _, server := range []string{"steady", "shaky", "common", "jumpy", "boxed"} {
		received = append(received, s.home.Received(server, "tools/call")...)
	}
	for _, line := range received {
		n := numbered.FindStringSubmatch(line)
		if n == nil || !gjson.Valid(line) { // the mocks share their log, and a killed one leaves half a line
			continue
		}
		tool := gjson.Get(line, "params.name").Str
		number, _ := strconv.ParseInt(n[1], 10, 64)
		decision, _ := s.decided.Load(number)
		_, granted := s.granted.Load(number)
		switch {
		case ran[n[0]]:
			t.Errorf("ran twice: %s", line)
		case (strings.HasPrefix(tool, "update_") || strings.HasPrefix(tool, "drop_")) && !committed[n[0]]:
			t.Errorf("forwarded, and not in the trail: %s", line)
		case tool == "drop_value" && decision != ipc.DecisionApprove:
			t.Errorf("ran without approval: %s", line)
		case tool == "drop_granted" && !granted:
			t.Errorf("ran without a grant: %s", line)
		case tool == "drop_value":
			held++
		}
		ran[n[0]] = true
	}
	t.Logf("%d calls reached a server, %d of them after approval; %d writes are in the trail", len(ran), held, len(committed))
	if int64(len(ran)) < *total/2 {
		t.Errorf("the servers got only %d of %d calls", len(ran), *total)
	}
	if verify := s.home.Run("audit", "--verify"); verify.Code != 0 {
		t.Errorf("the chain does not verify: %s%s", verify.Stdout, verify.Stderr)
	}
}

// checkLeaks compares the proxy that lived through it all with its earlier self.
func (s *soak) checkLeaks(survivor *victim, early usage) {
	var late usage
	wait.Until(s.t, "descriptors to be given back", func() bool {
		late = usageOf(survivor.Process.Pid)
		return late.descriptors <= 48
	})
	_ = survivor.Process.Signal(syscall.SIGQUIT) // which has Go list its goroutines
	survivor.Wait()
	goroutines := strings.Count(survivor.Stderr(), "\ncreated by spine/")
	if goroutines == 0 || goroutines > 100 {
		s.t.Errorf("%d goroutines are left", goroutines)
	}
	s.t.Logf("after a quarter: %+v; at the end: %+v, %d goroutines", early, late, goroutines)
	if *total >= 100_000 && late.residentKiB > early.residentKiB*3/2 { // a short run ends before memory levels off
		s.t.Errorf("memory grew from %d to %d KiB", early.residentKiB, late.residentKiB)
	}
}

type usage struct{ descriptors, residentKiB int }

func usageOf(pid int) (u usage) {
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, resident, _ := strings.Cut(string(status), "VmRSS:")
	_, _ = fmt.Sscan(resident, &u.residentKiB)
	u.descriptors = len(descriptors)
	return u
}

// processesWith returns the processes that have this entry in their environment.
func processesWith(entry string) []string {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	return slices.DeleteFunc(files, func(file string) bool {
		environ, _ := os.ReadFile(file)
		return !slices.Contains(strings.Split(string(environ), "\x00"), entry)
	})
}
