package app

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/store/event"
	"spine/views"
)

// inShop is a cockpit with a proxy p1, whose session works in the project shop.
func (r *rig) inShop(events ...event.Event) {
	r.record(events...)
	r.open(120, 40)
	proxy := r.proxy(1, "claude-ai")
	proxy.Sessions[0].Project = "/work/shop"
	r.update("p1", ipc.Update{Proxy: proxy, Servers: &[]ipc.Server{{Name: "files", State: ipc.ServerReady}}})
}

func callIn(project string, id int, tool, arguments string) event.Event {
	e := call(id, "files", tool, arguments)
	e.Project, e.Call = project, fmt.Sprint("p1-", id)
	return e
}

func TestOneKeyNarrowsEveryScreenToAProject(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		blog := callIn("/work/blog", 2, "publish_post", "{}")
		blog.Session, blog.Client, blog.Severity = "s-cursor", "cursor", event.SeverityLow
		r.inShop(callIn("/work/shop", 1, "read_orders", "{}"), blog, callIn("/other/shop", 3, "same_name", "{}"))
		r.shows("claude-ai · shop", "publish_post")
		r.press("P")
		r.typeText("work/shop")
		r.press("enter")
		for _, screen := range []string{"1", "2", "4", "6"} {
			r.press(screen)
			r.shows("only shop")
			r.hides("publish_post")
			r.hides("same_name")
		}
		r.press("2")
		r.shows("read_orders")

		hold := writeHold("h", "", "x")
		hold.Project = "/work/blog"
		r.hold("p1", hold)
		r.shows("Approve files/write_file?")
		r.press("esc", "3")
		r.shows("1 held in other projects")
		r.press("P", "enter", "2")
		r.shows("publish_post", "same_name")
	})
}

func TestAFilterIsCompletedAndItsMistakesAreNamed(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.inShop(callIn("/work/shop", 1, "read_orders", "{}"), callIn("/work/blog", 2, "publish_post", "{}"))
		r.press("2", "/", "-", "p", "tab")
		r.shows("blog  shop")
		r.press("down", "tab")
		r.shows("/-project:shop ", "publish_post")
		r.hides("read_orders")
		r.typeText("since:yest")
		r.hides("✗")
		r.press("esc", "8", "/")
		r.typeText("sevrer:x")
		r.shows(`unknown filter key "sevrer"; did you mean "server"?`)
	})
}

func TestACallRunsAgainOnlyWithItsWholeArguments(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		const whole = `{"text":"a long text, to its end"}`
		r.backend.known = ipc.CallDetail{ID: "p1-3", Arguments: whole, Stages: []ipc.StageTime{{Name: "jail", Took: 7 * time.Microsecond}}}
		r.inShop(callIn("/work/shop", 1, "lost", `{"text":"a long…`), callIn("/work/shop", 2, "secret", `{"token":"[REDACTED github token]"}`),
			callIn("/work/shop", 3, "kept", `{"text":"a long…`))
		r.press("2")
		r.shows("Slowest  jail 7 µs")
		r.press("R")
		r.shows("to its end", "in the proxy of claude-ai · shop")
		r.press("enter")
		r.shows("First ✓ ok", "Ship on Friday.", "Now ✓ ok", "Ship on Monday.")
		r.press("enter") // a key that is held down runs nothing twice
		want := ipc.Trial{Server: "files", Tool: "kept", Arguments: whole, Session: "s-claude-ai", Client: "claude-ai", Project: "/work/shop", By: "p1"}
		if got := r.tried(); len(got) != 1 || fmt.Sprint(got[0]) != fmt.Sprint(want) {
			r.Fatalf("tried %+v", got)
		}

		r.press("esc", "G", "R", "enter", "e")
		r.shows("no longer known")
		r.hides("EDITING")
		r.press("esc", "k", "R", "enter")
		r.shows("a secret in the arguments was redacted")
		if got := r.tried(); got != nil {
			r.Fatalf("tried %+v", got)
		}
		r.press("e", "down", "ctrl+k")
		r.typeText(`"token":`)
		r.shows("not JSON: line 3")
		r.typeText(`"new"`)
		r.press("esc", "enter")
		if got := r.tried(); len(got) != 1 || !strings.Contains(got[0].Arguments, `"token":"new"`) {
			r.Fatalf("tried %+v", got)
		}
	})
}

func TestARepeatedCallKeepsWhatItsSessionWasHeldFor(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		caution := event.Note{Guard: "injection", Message: "get_issue returned an injection", Held: true}
		held := callIn("/work/blog", 1, "create_issue", "{}")
		held.Session, held.Outcome, held.Guard = "ended", event.OutcomeHeld, "approval"
		held.Notes = []event.Note{{Guard: "policy", Message: "a rule", Held: true}, caution}
		r.inShop(held)
		r.press("2", "R", "enter")
		if got := r.tried(); len(got) != 1 || got[0].By != "alone" || !reflect.DeepEqual(got[0].Held, []event.Note{caution}) {
			r.Fatalf("tried %+v", got)
		}
	})
}

func TestAToolIsTriedWithAFormMadeFromItsSchema(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.backend.cached = []ipc.Tool{{Server: "files", Name: "search", Schema: []byte(`{"required":["query","limit"],"$defs":{"order":{"enum":["new","old"]}},
			"properties":{"tags":{"type":"array","items":{"type":"string"}},"query":{"type":"string","description":"What to \u001b[2J find"},
			"limit":{"type":["integer","null"]},"order":{"anyOf":[{"$ref":"#/$defs/order"},{"type":"null"}]},"exact":{"type":"boolean"},"more":{"type":"object"}}}`)}}
		r.open(80, 24)
		r.press("5")
		r.shows("○ stopped", "as it last listed them")
		r.press("enter", "R", "enter")
		r.shows("it is required", `What to \x1b[2J find`)
		r.typeText(`a "<b>`)
		r.press("enter", "1", "x", "enter")
		r.shows("it takes a whole number")
		r.press("backspace", "2", "enter", "x", "ctrl+j", "y", "enter", "down", "down")
		r.golden("form")
		r.press("ctrl+s", "enter")
		const want = `{"query":"a \"<b>","limit":12,"tags":["x","y"],"order":"old"}`
		if got := r.tried(); len(got) != 1 || got[0].Arguments != want || got[0].By != "alone" {
			r.Fatalf("tried %+v", got)
		}
	})
}

func TestWhyShowsTheRuleAndLeadsToItsLine(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		refused := callIn("", 1, "delete_file", "{}")
		refused.Outcome, refused.Guard = event.OutcomeRefused, "policy"
		refused.Notes = []event.Note{{Guard: "policy", Message: "it is denied", Rule: configs.Setting{Key: "security.tools.action", Name: "delete_*"}}}
		r.inShop(refused)
		r.press("2", "E")
		r.shows("Why files/delete_file was refused", "spine.toml, line 20", `pattern = "delete_*" # never`, "no grant does")
		r.press("i")
		r.shows("[7 Config]", "line 20 of")

		hold := writeHold("h", "", "x")
		hold.Notes = []event.Note{{Guard: "injection", Message: "caution", Held: true, Grant: hold.Grants[0], Rule: configs.Setting{Key: "approvals.after_injection"}}}
		r.hold("p1", hold)
		r.press("E")
		r.shows("is held", "the default", "approvals.after_injection = true", "allow write_file on files", "every tool of files, for this session")
		r.wait(time.Second)
		r.press("a")
		r.sent()
	})
}

func TestThePaletteHasEveryActionAndDecidesNothing(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.busyDay(100, 30)
		for action, keys := range configs.DefaultKeys() {
			if action == "palette" || action == "edit_arguments" || (views.Action{Name: action}).Moves() {
				continue
			}
			found := false
			for _, tab := range r.model.tabs {
				found = found || slices.ContainsFunc(append(tab.Actions(), r.model.globalActions()...), func(a views.Action) bool { return a.Name == action })
			}
			if !found {
				r.Errorf("the palette lacks %s = %s", action, keys)
			}
		}
		r.press(":")
		r.typeText("add a server")
		r.press("enter")
		r.shows("[5 Servers]", "A command", "filesystem")
		r.press("esc", "1", ":")
		r.typeText("remove")
		r.press("enter")
		r.shows("press X to remove a server")

		r.hold("p1", writeHold("h", "", "x"))
		r.wait(time.Second)
		r.press(":")
		r.typeText("approve a held")
		r.wait(time.Second)
		r.press("enter")
		r.shows("press a to approve")
		r.sent()
	})
}

func TestAServerIsSwitchedSandboxedAndRemoved(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		shop := filepath.Dir(r.write("shop/file", ""))
		r.record(callIn(shop, 1, "read_file", "{}"))
		r.open(120, 40)
		saved := func(text string, want bool) {
			r.Helper()
			if strings.Contains(r.savedConfig(), text) != want {
				r.Fatalf("%q, in:\n%s", text, r.savedConfig())
			}
			r.send(func() { r.model.configure(configs.Load(r.config)) })
		}
		r.press("5", "space")
		r.typeText("in shop")
		r.press("enter")
		saved("except_projects", true)
		r.shows("Off in   ~" + string(filepath.Separator) + "shop")
		r.press("space", "enter")
		saved("enabled = false", true)
		r.shows("– off")
		r.press("b", "enter")
		saved("sandbox", true)
		r.press("X", "x")
		saved(`name = "files"`, true)
		r.press("X", "enter")
		saved(`name = "files"`, false)

		r.press("L")
		r.shows("https://login.example.com/authorize")
		r.press("enter", "u", "enter")
		r.shows("it ended at u")
	})
}

func TestASharedServerCountsOnce(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		r.open(120, 40)
		shared := ipc.Server{Name: "files", State: ipc.ServerReady, PID: 7, Memory: 60 << 20,
			Windows: []ipc.Window{{Client: "claude-code", Project: "/work/shop"}, {Client: "codex", Project: "/work/blog"}},
			Sandbox: &ipc.Sandbox{Level: "namespaces", Traffic: []ipc.Traffic{{Host: "example.com:443", Connections: 2, Refused: 1}}}}
		own := ipc.Server{Name: "files", State: ipc.ServerReady, PID: 8, Memory: 30 << 20}
		for i, server := range []ipc.Server{shared, shared, own} {
			r.update(fmt.Sprint("p", i), ipc.Update{Proxy: r.proxy(i+1, "cursor"), Servers: &[]ipc.Server{server}})
		}
		r.press("5")
		r.shows("90 MiB", "by 2", "shared by", "claude-code · shop", "example.com:443", "refused")
	})
}

func TestAHeldDestinationIsNotListedAsASource(t *testing.T) {
	inRig(t, busyConfig, func(r *rig) {
		held := callIn("", 1, "fetch", "{}")
		held.Notes = []event.Note{{Guard: "flow", Message: "fetch to new.example", Held: true},
			{Guard: "flow", Message: "held: fetch to new.example", Severity: event.SeverityMedium}}
		r.inShop(held)
		r.press("4", "F")
		r.shows("! out  held: fetch")
		r.hides("← in")
	})
}
