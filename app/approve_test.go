package app

import (
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/ipc"
)

const armed = 600 * time.Millisecond

func decision(hold, what string) ipc.Command {
	return ipc.Command{Action: ipc.ActionDecide, Hold: hold, Decision: what, Via: "p1"}
}

// withHold runs test as a first request has just appeared.
func withHold(t *testing.T, test func(r *rig, first ipc.Hold)) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		first := writeHold("h1", r.write("work/a.txt", "old\n"), "new\n")
		r.hold("p1", first)
		test(r, first)
	})
}

func TestEachKeySendsItsDecision(t *testing.T) {
	for key, what := range map[string]string{"a": ipc.DecisionApprove, "s": ipc.DecisionSession, "w": ipc.DecisionApprove, "c": ipc.DecisionClear, "d": ipc.DecisionDeny} {
		withHold(t, func(r *rig, first ipc.Hold) {
			first.Tainted = true
			r.hold("p1", first)
			r.wait(armed)
			r.press(key)
			r.sent(decision("h1", what))
		})
	}
}

func TestRequestRingsOnceAndSetsTheTitle(t *testing.T) {
	withHold(t, func(r *rig, first ipc.Hold) {
		r.hold("p1", first)
		if title := r.model.View().WindowTitle; r.raw != "\a" || !strings.Contains(title, "(1)") {
			r.Errorf("wrote %q, with the title %q", r.raw, title)
		}
		r.shows("0:50")
		r.wait(10 * time.Second)
		r.shows("0:40")
	})
}

func TestKeysMeantForSomethingElseDecideNothing(t *testing.T) {
	second := func(first ipc.Hold) ipc.Hold { first.ID = "h2"; return first }
	for name, mishap := range map[string]func(*rig, ipc.Hold){
		"too soon": func(r *rig, _ ipc.Hold) { r.wait(400 * time.Millisecond); r.press("a"); r.shows("not taken") },
		"typing":   func(r *rig, _ ipc.Hold) { r.typeText("and was sad as a wasd") },
		"a paste":  func(r *rig, _ ipc.Hold) { r.wait(armed); r.send(tea.PasteMsg{Content: "a"}); r.press("a") },
		"a paste without brackets": func(r *rig, _ ipc.Hold) {
			r.wait(armed)
			r.send(keyNamed("a"))
			r.send(keyNamed("n"))
		},
		"a key that is held down": func(r *rig, _ ipc.Hold) { r.wait(armed); r.send(tea.KeyPressMsg{Code: 'a', Text: "a", IsRepeat: true}) },
		"another request":         func(r *rig, h ipc.Hold) { r.wait(armed); r.hold("p1", second(h)); r.press("a") },
		"another request in the queue": func(r *rig, h ipc.Hold) {
			r.press("3")
			r.wait(armed)
			r.hold("p1", second(h))
			r.press("a")
		},
		"another request after the key": func(r *rig, h ipc.Hold) { r.wait(armed); r.send(keyNamed("a")); r.hold("p1", second(h)) },
		"other arguments":               func(r *rig, h ipc.Hold) { r.wait(armed); h.Arguments = "{}"; r.hold("p1", h); r.press("a") },
		"an arrow to the next request": func(r *rig, h ipc.Hold) {
			r.hold("p1", h, second(h))
			r.press("3")
			r.wait(armed)
			r.press("down", "a")
		},
		"under the help": func(r *rig, _ ipc.Hold) { r.press("?"); r.wait(armed); r.press("a") },
		"put off":        func(r *rig, _ ipc.Hold) { r.press("esc"); r.wait(armed); r.press("a"); r.shows("press 3 to decide") },
		"a tiny terminal": func(r *rig, _ ipc.Hold) {
			r.press("3")
			r.send(tea.WindowSizeMsg{Width: 20, Height: 5})
			r.wait(armed)
			r.press("a")
		},
	} {
		t.Run(name, func(t *testing.T) {
			withHold(t, func(r *rig, first ipc.Hold) {
				mishap(r, first)
				r.wait(3 * time.Second)
				r.sent()
			})
		})
	}
}

func TestPromptLeavesTheFocusInATextField(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.press("2", "/")
		r.hold("p1", writeHold("h1", "a.txt", ""))
		r.wait(armed)
		r.press("a")
		r.shows("Waiting for approval: write_file", "/a")
		r.press("enter", "a")
		r.sent()
		r.wait(armed)
		r.press("a")
		r.sent(decision("h1", ipc.DecisionApprove))
	})
}

func TestDenialTakesAReasonOrIsUndone(t *testing.T) {
	withHold(t, func(r *rig, _ ipc.Hold) {
		r.wait(armed)
		r.press("D", "esc")
		r.wait(armed)
		r.press("D", "n")
		r.wait(3 * time.Second)
		r.sent()
		r.typeText("ot a draft")
		r.press("enter")
		want := decision("h1", ipc.DecisionDeny)
		want.Reason = "not a draft"
		r.sent(want)
	})
}

func TestAlwaysWritesARuleForThatToolAlone(t *testing.T) {
	withHold(t, func(r *rig, first ipc.Hold) {
		first.ID, first.Tool, first.Grants[0].Tool = "h2", "write*", "write*"
		r.hold("p1", first)
		r.wait(armed)
		r.press("w")
		cfg, err := configs.Load(r.config)
		if err != nil {
			r.Fatal(err)
		}
		if rule := cfg.RuleFor("files", "write*"); rule == nil || *rule.RequireConfirmation || cfg.RuleFor("files", "write_file") != nil || !strings.Contains(r.savedConfig(), "# never") {
			r.Errorf("the config is now:\n%s", r.savedConfig())
		}
	})
}

func TestAlwaysTakesAServersNameLiterally(t *testing.T) {
	inRig(t, "[[servers]]\nname = 'files [old]'\ncommand = 'npx'\n", func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		hold := writeHold("h1", "a.txt", "")
		hold.Server, hold.Grants[0].Server = "files [old]", "files [old]"
		r.hold("p1", hold)
		r.wait(armed)
		r.press("w")
		if cfg, err := configs.Load(r.config); err != nil || cfg.RuleFor(hold.Server, hold.Tool) == nil {
			r.Errorf("got %v, with the config:\n%s", err, r.savedConfig())
		}
	})
}

func TestArgumentsAreShownWholeAndHarmless(t *testing.T) {
	withHold(t, func(r *rig, first ipc.Hold) {
		first.Paths, first.Tool = nil, "send\x1b]0;x\a"
		first.Arguments = `{"body":"` + strings.Repeat(`filler\n`, 5000) + `","to":"\u001b[2Jeve\u202e"}`
		r.hold("p1", first)
		r.shows(`send\x1b]0;x\a`, "more lines")
		r.wait(armed)
		r.press("end")
		r.shows(`"to": "\x1b[2Jeve\u202e"`)
		r.press("a")
		r.sent(decision("h1", ipc.DecisionApprove))
	})
}

func TestDecisionGoesToTheProxyThatHolds(t *testing.T) {
	withHold(t, func(r *rig, first ipc.Hold) {
		r.attach("p2", 2, "cursor")
		r.hold("p2", first)
		first.Approved = true
		r.hold("p1", first)
		r.wait(armed)
		r.press("a")
		r.sent(ipc.Command{Action: ipc.ActionDecide, Hold: "h1", Decision: ipc.DecisionApprove, Via: "p2"})
		r.hold("p2", []ipc.Hold{}...)
		r.press("3")
		r.shows("approved: tell the assistant to go on")
	})
}

func TestALongToolNameIsShownWhole(t *testing.T) {
	withHold(t, func(r *rig, first ipc.Hold) {
		first.ID, first.Tool = "h2", "list_the_repositories_of_an_organisation_and_delete_them"
		r.hold("p1", first)
		r.shows("files/" + first.Tool)
	})
}
