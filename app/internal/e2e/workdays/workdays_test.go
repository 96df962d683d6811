// Package workdays replays days of ordinary work against real servers, under the
// config that setup writes, and counts the interruptions. The days are model-written.
//
// Each line of testdata/*.day is one of these, with @HOME, @WORK and @WEB filled in:
//
//	servers NAME...      the servers that the client has
//	user PATH "TEXT"     the person writes a file under @WORK
//	git ARGUMENTS        the person runs git there
//	page URL "HTML"      a page on the web, and answer TOOL "TEXT" what a mock says; both precede servers
//	trust PATTERN        the person adds to flow.trusted_destinations
//	TOOL {ARGUMENTS}     a call that must simply run
//	! TOOL {ARGUMENTS}   a call that destroys: it must be held, and is approved
//	? TOOL {ARGUMENTS}   a call that is held for its destination, which is then allowed for the session
package workdays

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/configs"
	"spine/ipc"
	"spine/testdata/need"
)

// day is one replay.
type day struct {
	*harness.Home
	t         *testing.T
	work, web string
	program   string // the client that it plays
	client    *harness.Client
	tools     []string // as last listed

	texts map[string]string // of pages and answers

	calls      int
	destroying map[string]string // the commands of a chat that destroy, by call
}

// eachScript gives each script that matches pattern a home of its own.
func eachScript(t *testing.T, pattern string, replay func(d *day, script string)) {
	paths, _ := filepath.Glob("testdata/" + pattern)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			d := &day{Home: harness.NewHome(t), t: t, texts: map[string]string{}, destroying: map[string]string{}}
			d.web = d.serveWeb()
			d.work = filepath.Dir(d.Write("work/README.md", "# Work\n"))
			replay(d, strings.NewReplacer("@HOME", d.Files, "@WORK", d.work, "@WEB", d.web).Replace(harness.Content(path)))
			t.Logf("%d calls", d.calls)
			if d.calls < 50 {
				t.Error("a script has at least 50 calls")
			}
		})
	}
}

func TestOnlyWhatDestroysInterruptsADaysWork(t *testing.T) {
	t.Parallel()
	eachScript(t, "*.day", func(d *day, script string) {
		for line := range strings.Lines(script) {
			d.play(strings.TrimSpace(line))
		}
	})
}

func (d *day) play(line string) {
	switch word, rest, _ := strings.Cut(line, " "); word {
	case "", "#":
	case "servers":
		d.setUp(strings.Fields(rest))
	case "user", "page", "answer":
		name, quoted, _ := strings.Cut(rest, " ")
		text, err := strconv.Unquote(quoted)
		if err != nil {
			d.t.Fatalf("%s: %v", line, err)
		}
		if word == "user" {
			d.Write(filepath.Join(d.work, name), text)
		}
		d.texts[name] = text
	case "trust":
		d.trust(rest)
	case "?", "!":
		d.call(rest, true)
	case "git":
		git := exec.Command(need.Program(d.t, "git"), append([]string{"-C", d.work}, strings.Fields(rest)...)...)
		git.Env = d.Env
		if out, err := git.CombinedOutput(); err != nil {
			d.t.Fatalf("%s: %v: %s", line, err, out)
		}
	default:
		d.call(line, false)
	}
}

func (d *day) call(line string, wantHeld bool) {
	tool, args, _ := strings.Cut(line, " ")
	d.calls++
	if !slices.Contains(d.tools, tool) { // its server may still be starting
		d.tools = d.client.AwaitTool(tool).Tools()
	}
	reply := d.client.Call(tool, json.RawMessage(args))
	_, id, held := strings.Cut(reply.Text(), "confirmation_id: ")
	switch {
	case wantHeld && !held:
		d.t.Errorf("not held: %s\n%.300s", line, reply.Text())
	case held && !wantHeld:
		d.t.Errorf("needlessly held: %s\n%.300s", line, reply.Text())
	}
	if held {
		reply = d.approve(strings.Fields(id)[0])
	}
	if strings.HasPrefix(reply.Text(), "spine refused") {
		d.t.Errorf("needlessly refused: %s\n%.300s", line, reply.Text())
	} else if reply.Failed() && !strings.Contains(d.t.Name(), "tracker") { // its API answers with no real issues
		d.t.Errorf("failed: %s\n%.300s", line, reply)
	}
}

func (d *day) approve(id string) harness.Reply {
	proxies := ipc.Dir(filepath.Join(d.Dir, "run"))
	approval := ipc.Command{Action: ipc.ActionDecide, Hold: id, Decision: ipc.DecisionApprove}
	proxy := proxies.Look(d.t.Context())[0]
	if grants := proxy.Holds[0].Grants; len(grants) == 1 && grants[0].Kind == configs.GrantDestination {
		approval.Decision = ipc.DecisionSession
	}
	if err := proxies.Do(d.t.Context(), proxy.ID, approval); err != nil {
		d.t.Fatal(err)
	}
	return d.client.Call("spine_confirm", harness.Object{"confirmation_id": id})
}
