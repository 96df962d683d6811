package app

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/themes"
)

func numbered(from, to int) (events []event.Event) {
	for i := from; i < to; i++ {
		e := call(i, "files", fmt.Sprintf("tool_%d_", i), "{}")
		e.Time = e.Time.Add(time.Duration(i) * time.Microsecond)
		events = append(events, e)
	}
	return events
}

// publish sends events as a proxy does: to the store and to the bus.
func (r *rig) publish(events ...event.Event) {
	r.record(events...)
	r.update("p1", ipc.Update{Events: events})
}

func (r *rig) selects(tool string) { r.Helper(); r.shows("╭─ files/" + tool + " ") }

func TestCallsFollowTheNewestUntilMoved(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.press("2")
		r.shows("No calls yet")
		r.publish(numbered(0, 3)...)
		r.selects("tool_2_")
		r.press("j")
		for from := 3; from < 6000; from += 400 {
			r.update("p1", ipc.Update{Events: numbered(from, from+400)})
		}
		r.selects("tool_1_")
		r.hides(" of 6")
		r.press("g")
		r.selects("tool_6002_")
	})
}

func TestCallsPageBackThroughHistory(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.record(numbered(0, 250)...)
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.publish(numbered(250, 760)...)
		r.press("2", "G", "G", "G", "G")
		r.selects("tool_0_")
		r.shows("760 of 760")
	})
}

func TestAWriteIsOneRowFromStartToEnd(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		write := call(1, "files", "write_file", "{}")
		write.Outcome = event.OutcomeForwarded
		r.publish(write)
		r.press("2")
		r.shows("running", "1 of 1")
		write.Type, write.Outcome = event.ToolResponse, event.OutcomeError
		r.publish(write)
		r.shows("✗ error", "1 of 1")
	})
}

func TestFilterCoversHistoryAndLiveCalls(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.record(append([]event.Event{call(9000, "git", "log", `{"path":"needle"}`)}, numbered(0, 250)...)...)
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.press("2", "/")
		r.typeText("server:git needle")
		r.press("enter")
		r.shows("(1 match)", "git/log")
		r.publish(call(9001, "git", "blame", `{"path":"Needle"}`), call(9002, "git", "status", "{}"))
		r.shows("(2 matches)", "git/blame")
		r.press("/", "x", "enter")
		r.shows("Nothing matches server:git needlex")
		r.press("esc")
		r.shows("git/status")
	})
}

func TestAnUnreadableStoreLeavesLiveCallsWorking(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.send(func() {
			r.model.env.Store = func() (*store.Store, error) { return nil, errors.New("the disk is gone") }
		})
		r.press("2")
		r.shows("The audit trail cannot be read", "the disk is gone")
		r.update("p1", ipc.Update{Events: numbered(0, 1)})
		r.selects("tool_0_")
	})
}

func TestServerKeysReachEveryProxyAndTheConfig(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.busyDay(80, 24)
		r.press("5", "r", "r", "r", "enter")
		r.sent(ipc.Command{Action: ipc.ActionRestart, Server: "files", Via: "p1"}, ipc.Command{Action: ipc.ActionRestart, Server: "files", Via: "p2"})
		r.press("enter", "h", "enter", "j", "j", "x", "enter", "j", "x", "enter")
		cfg, _ := configs.Load(r.config)
		if !*cfg.RuleFor("files", "read_file").RequireConfirmation || cfg.RuleFor("files", "create_directory").Action != "deny" ||
			cfg.RuleFor("files", "delete_file").Action != "allow" || cfg.RuleFor("files", "delete_folder").Action != "deny" {
			r.Errorf("the config is now:\n%s", r.savedConfig())
		}
	})
}

func TestAcceptSendsTheDiffThatWasShown(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.busyDay(80, 24)
		r.press("4")
		r.shows("+ Get an issue. First send", "✓ intact")
		change := r.model.env.Proxies[0].Tools[4].Change
		r.press("A")
		r.update("p1", ipc.Update{Tools: &[]ipc.Tool{{Server: "github", Name: "get_issue", Change: "@@\n+worse\n"}}})
		r.press("enter")
		r.sent(ipc.Command{Action: ipc.ActionAccept, Server: "github", Tool: "get_issue", Change: change, Via: "p1"})
	})
}

func TestEditorSavesOnlyWhatIsValid(t *testing.T) {
	const config = "[latency] # mine\r\n\twarn_seconds = 5\r\n"
	inRig(t, config, func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.press("7", "j", "i", "end", "x", "ctrl+s")
		r.shows("✗ 1 error", "not saved: line 2")
		r.press("backspace", "0", "esc", "q")
		r.shows("+     warn_seconds = 50", "lose your edits")
		r.press("esc", "ctrl+s")
		r.shows("has not answered yet")
		if got := r.savedConfig(); got != strings.Replace(config, "5", "50", 1) || r.raw != "" {
			r.Errorf("saved %q, and wrote %q", got, r.raw)
		}
		proxy := r.proxy(1, "claude-ai")
		proxy.Reload, proxy.Sessions[0].NeedsRestart = ipc.Reload{Time: time.Now(), Changes: []string{"latency changed"}}, true
		r.update("p1", ipc.Update{Proxy: proxy})
		r.shows("reloaded at", "latency changed", "Restart claude-ai")
	})
}

func TestEditorNoticesAnOutsideEdit(t *testing.T) {
	inRig(t, "# one\n", func(r *rig) {
		editOutside := func(text string) {
			r.write("spine/spine.toml", text)
			r.send(func() { r.model.configure(configs.Load(r.config)) })
		}
		r.open(80, 24)
		r.press("7")
		editOutside("# two\n")
		r.shows("# two")
		r.press("i", "#")
		editOutside("# three\n")
		r.shows("## two", "changed outside")
		r.press("ctrl+s", "esc")
		r.write("spine/spine.toml", "# four\n") // not noticed yet
		r.press("ctrl+s", "enter")
		r.shows("not saved")
		if r.savedConfig() != "# four\n" {
			r.Errorf("saved %q", r.savedConfig())
		}
		r.press("esc", "u", "enter")
		r.shows("# four")
	})
}

func TestABrokenConfigCanBeMendedInTheCockpit(t *testing.T) {
	inRig(t, "[latency]\nwarn_second = 1\n", func(r *rig) {
		r.open(80, 24)
		r.shows("The config is not in force (7 opens it): line ")
		r.press("S")
		r.shows("it needs a valid config")
		r.press("7")
		r.shows(`did you mean "warn_seconds"`)
	})
}

func TestUISetsThemeAndKeys(t *testing.T) {
	inRig(t, "[ui]\ntheme = \"light\"\n[ui.keys]\napprove = \"y\"\n", func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.hold("p1", writeHold("h1", "a.txt", ""))
		for _, key := range []string{"a", "y"} {
			r.sent()
			r.wait(armed)
			r.press(key)
		}
		r.sent(decision("h1", ipc.DecisionApprove))
		r.shows("y approve")
		if *r.model.theme != *themes.Named("light", true) {
			r.Error("the theme is not the light one")
		}
		r.send(tea.ColorProfileMsg{Profile: colorprofile.ANSI})
		if *r.model.theme != *themes.Named("ansi", true) {
			r.Error("a terminal of 16 colours does not get the ansi theme")
		}
	})
}

func TestEveryActionThatCanBeRemappedExists(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.busyDay(80, 24)
		unused := configs.DefaultKeys()
		r.grant("p1", writesUnderWork)
		r.hold("p1", ipc.Hold{ID: "h", Tainted: true, Grants: []configs.Grant{{Kind: configs.GrantTool, Value: "/work"}}})
		for _, key := range strings.Fields("esc 1 2 j R esc 4 5 enter 6 enter enter enter enter enter 7 8 3 G 3") {
			for _, action := range append(r.model.localActions(), r.model.globalActions()...) {
				delete(unused, action.Name)
				if configs.DefaultKeys()[action.Name] == "" {
					r.Errorf("%s has no key", action.Name)
				}
			}
			r.press(key)
		}
		if len(unused) > 0 {
			r.Errorf("these do nothing: %v", unused)
		}
	})
}

func TestPauseShowsUntilItIsPressedAgain(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.press("p")
		r.attach("p1", 1, "claude-ai")
		r.shows("PAUSED", "p resume")
		r.press("p")
		r.hides("PAUSED")
		if r.Paused() {
			r.Error("still paused")
		}
	})
}

func TestSaysWhenAProxyGoesAndPicksUpTheNext(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.sink.Gone("p1")
		r.wait(frameTime)
		r.shows("The proxy went away at 14:30:00")
		r.attach("p2", 2, "cursor")
		r.shows("1 proxy · cursor")
		r.hides("went away")
	})
}

func TestWithoutAConfig(t *testing.T) {
	for want, act := range map[NextAction]func(*rig){
		{Wizard: true}:        func(r *rig) { r.press("w") },
		{Demo: true}:          func(r *rig) { r.press("d") },
		{Config: "work.toml"}: func(r *rig) { r.update("p1", ipc.Update{Proxy: &ipc.Proxy{Config: "work.toml"}}) },
	} {
		inRig(t, "", func(r *rig) {
			r.open(80, 24)
			act(r)
			if r.model.nextAction != want || r.raw != "quit" {
				r.Errorf("got %+v, want %+v", r.model.nextAction, want)
			}
		})
	}
}

func TestAnIdleCockpitWakesOnlyForItsCharts(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.publish(numbered(0, 3)...)
		r.wait(10 * time.Second)
		before := r.messages
		r.wait(40 * time.Second)
		if r.messages != before {
			r.Errorf("%d messages while nothing happened", r.messages-before)
		}
	})
}

func TestAKeyHasOneHintAndANumberItsSpelling(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.record(call(1, "files", "count", `{"n":1e100}`))
		r.open(80, 24)
		r.press("2", "/", "c", "enter")
		r.shows("n=1e100", "esc clear")
		r.press("enter")
		r.shows("esc back")
		r.hides("esc clear")
	})
}

func TestRowsThatTheBusNeverCarriedAppear(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(80, 24)
		r.press("2")
		r.record(numbered(0, 1)...) // before the cockpit has attached
		r.attach("p1", 1, "claude-ai")
		r.wait(time.Second)
		r.selects("tool_0_")
		r.record(numbered(1, 2)...) // and just before the proxy is killed
		r.sink.Gone("p1")
		r.wait(time.Second)
		r.selects("tool_1_")
	})
}

func TestFiguresIncludeTheLastCallOfABurst(t *testing.T) {
	// The second call comes just before a refresh is settled on, and just before one runs.
	for _, gap := range []time.Duration{refreshTime - 120*time.Millisecond, refreshTime - 20*time.Millisecond} {
		inRig(t, busyConfig, func(r *rig) {
			r.open(80, 24)
			r.attach("p1", 1, "claude-ai")
			r.press("6")
			r.wait(2 * time.Second)
			for _, e := range numbered(0, 2) {
				r.sink.Apply("p1", ipc.Update{Events: []event.Event{e}})
				time.AfterFunc(40*time.Millisecond, func() { r.store.Append(e) })
				r.wait(gap)
			}
			r.wait(2 * time.Second)
			r.shows("Used     240 tokens")
		})
	}
}

func TestAlertsFromBeforeTheCockpitAreShownOnce(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.record(event.Event{Time: time.Now(), Type: event.BudgetWarn, Message: "nearly spent"},
			event.Event{Time: time.Now(), Type: event.BudgetExceeded, Severity: event.SeverityMedium, Message: "all spent"})
		r.open(160, 48)
		if screen := r.frame().String(); strings.Count(screen, "nearly spent") != 1 || strings.Count(screen, "all spent") != 1 {
			r.Error(screen)
		}
	})
}

func TestAPauseThatFailsIsNotShownAsOn(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.setPaused = func() error { time.Sleep(time.Second); return errors.New("the folder is read-only") }
		r.open(80, 24)
		r.press("p", "p")
		r.shows("have not answered")
		r.wait(time.Second)
		r.shows("read-only", "✗")
		r.hides("PAUSED")
	})
}

func TestTheFullestBudgetIsInSightAmongMany(t *testing.T) {
	var config strings.Builder
	for i := range 20 {
		fmt.Fprintf(&config, "[[servers]]\nname = 's%d'\ncommand = 'npx'\ntoken_limit = 130\n", i)
	}
	inRig(t, config.String(), func(r *rig) {
		r.record(call(1, "s19", "read", "{}"))
		r.open(80, 24)
		r.shows("! 92%")
	})
}

func TestALowTerminalShowsServersAndCalls(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.busyDay(60, 12)
		r.shows("sqlite", "github/search_issues")
	})
}

func TestBudgetWritesTheKeyThatCutsARow(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.record(call(1, "files", "read_file", "{}")) // or its server would come first, as never used
		r.busyDay(80, 24)
		r.press(strings.Fields("6 enter enter enter enter enter j x enter")...)
		cfg, err := configs.Load(r.config)
		if err != nil || cfg.RuleFor("github", "get_issue") == nil || cfg.RuleFor("github", "get_issue").Action != "deny" {
			r.Errorf("%v in:\n%s", err, r.savedConfig())
		}
	})
}
