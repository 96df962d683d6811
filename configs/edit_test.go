package configs

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSetRuleTakesEffectAndKeepsWhatItShadows(t *testing.T) {
	for name, before := range map[string]string{
		"tables": "# mine\n[[security.tools]] # why\npattern = 'write_*'\naction = 'audit'\nrate_limit = 3\neffect = 'write'\n",
		"crlf":   "\ufeff# mine\r\n[[security.tools]]\r\npattern = '*'\r\naction = 'audit'\r\nrate_limit = 3\r\neffect = 'write'",
		"inline": "[security] # mine\ntools = [\n  {pattern = 'fs__*', action = 'audit', rate_limit = 3, effect = 'write'},\n]\n",
		"alias":  "# mine\ntool_aliases.aliases.write_file = 'save'\n[[security.tools]]\npattern = 'save'\naction = 'audit'\nrate_limit = 3\neffect = 'write'\n",
		"same":   "[[security.tools]]\npattern = 'write_file'\nserver = 'fs'\naction = 'audit'\nrate_limit = 3\neffect = 'write' # mine\n[ui]\n",
	} {
		t.Run(name, func(t *testing.T) {
			data := []byte(before)
			var rules int
			for _, confirm := range []bool{true, false} {
				var err error
				data, err = SetRule(data, Rule{Pattern: "write_file", Server: "fs", Action: "allow", RequireConfirmation: &confirm})
				if err != nil {
					t.Fatal(err)
				}
				c := parse(t, string(data))
				want := Rule{Pattern: "write_file", Server: "fs", Action: "audit", RateLimit: 3, RequireConfirmation: &confirm, Effect: "write"}
				if got := c.RuleFor("fs", "write_file", "fs__write_file", "save"); !reflect.DeepEqual(*got, want) {
					t.Errorf("rule in force is %+v in:\n%s", got, data)
				}
				if rules != 0 && rules != len(c.Security.Tools) {
					t.Errorf("a second edit added a rule:\n%s", data)
				}
				rules = len(c.Security.Tools)
			}
			if !strings.Contains(string(data), "# mine") {
				t.Errorf("the comment is gone:\n%s", data)
			}
			if name == "crlf" && strings.Count(string(data), "\n") != strings.Count(string(data), "\r\n") {
				t.Errorf("mixed line ends: %q", data)
			}
		})
	}
}

func TestSetRuleNamesExactlyOneTool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool := rapid.StringN(1, 12, -1).Filter(func(s string) bool { return !strings.Contains(s, ":") }).Draw(t, "tool")
		before := rapid.SampledFrom([]string{"", "[security]\ntools = []", "[[security.tools]]\npattern = '*'", "security.pin_tools = 'off'"}).Draw(t, "config")
		data, err := SetRule([]byte(before), Rule{Pattern: Literal(tool), Server: "s[1]", Action: "deny"})
		if err != nil {
			t.Fatal(err)
		}
		c, err := Parse(FileName, data)
		if err != nil || c.RuleFor("s[1]", tool).Action != "deny" {
			t.Fatalf("not denied (%v):\n%s", err, data)
		}
		if other := c.RuleFor("s[1]", tool+"x"); other != nil && other.Action == "deny" {
			t.Fatalf("another tool is denied:\n%s", data)
		}
	})
}

func TestSetKey(t *testing.T) {
	for before, want := range map[string]string{
		"":                                    "[routing]\nmax_tools = 15\n",
		"[routing] # a\n\n[ui]\n":             "[routing] # a\nmax_tools = 15\n\n[ui]\n",
		"[routing]\nmax_tools   = 5 # few\n":  "[routing]\nmax_tools   = 15 # few\n",
		"routing = { rerank = false }\n":      "routing = { rerank = false, max_tools = 15 }\n",
		"routing.rerank = false # b\n":        "routing.rerank = false # b\nrouting.max_tools = 15\n",
		"[ui]\ntheme = 'dark'\n# the end\n\n": "[ui]\ntheme = 'dark'\n# the end\n\n[routing]\nmax_tools = 15\n",
	} {
		if got, err := SetKey([]byte(before), "routing.max_tools", 15); string(got) != want {
			t.Errorf("%q became %q (%v), want %q", before, got, err, want)
		}
	}
}

func TestAddServerRoundTrips(t *testing.T) {
	text := rapid.String().Filter(func(s string) bool { return !strings.Contains(s, ":") })
	rapid.Check(t, func(t *rapid.T) {
		server := DefaultServer()
		server.Name, server.Command, server.Cwd, server.Jail = "new", "npx", "${PWD}", false
		server.Args = rapid.SliceOfN(text, 1, 3).Draw(t, "args")
		server.Headers = rapid.MapOfN(text, text, 1, 1).Draw(t, "headers")
		before := rapid.SampledFrom([]string{
			"", "servers = []", "servers = [{name = 'a', command = 'b'}]", "servers = [\n{name = 'a', command = 'b'},\n]",
			"[[servers]]\nname = 'a'\ncommand = 'b'\n[servers.env]\nA = 'b'\n[ui]",
		}).Draw(t, "config")
		data, err := AddServer([]byte(before), server)
		if err != nil {
			t.Fatal(err)
		}
		if c, err := Parse(FileName, data); err != nil || !reflect.DeepEqual(c.Servers[len(c.Servers)-1], server) {
			t.Fatalf("%v:\n%s", err, data)
		}
	})
}

func TestSave(t *testing.T) {
	path := filepath.Join(isolate(t), "new", FileName)
	first, second := []byte("[ui]\n"), []byte("[memory]\n")
	if err := Save(path, first, nil); err != nil {
		t.Fatal(err)
	}
	if err := Save(path, second, nil); !errors.Is(err, ErrChanged) {
		t.Errorf("saving over an outside edit: %v", err)
	}
	if _, ok := errors.AsType[*Error](Save(path, []byte("[iu]"), first)); !ok {
		t.Error("an invalid config was saved")
	}
	link := filepath.Join(t.TempDir(), FileName)
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	if err := Save(link, second, first); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != string(second) {
		t.Errorf("the link's target holds %q", got)
	}
}

func TestChanges(t *testing.T) {
	const before = "[[servers]]\nname='a'\ncommand='x'\nenv={K='old-value'}\n[[servers]]\nname='b'\ncommand='x'\n"
	if got := Changes(parse(t, before), parse(t, "# a comment\n"+before)); got != nil {
		t.Errorf("a comment changed %q", got)
	}
	got := Changes(parse(t, before), parse(t, "[[servers]]\nname='a'\ncommand='x'\nenv={K='new-value'}\nlazy=true\n"+
		"[[servers]]\nname='c'\ncommand='x'\n[minifier]\nlevel=2\n[[security.tools]]\npattern='rm'\naction='deny'\n[store]\nurl='postgres://u:hidden@h/d'"))
	want := []string{
		"servers.a.env changed", "servers.a.lazy: unset → true", "servers.c added", "servers.b removed", "minifier.level: 1 → 2",
		`security.tools: added { pattern = "rm", action = "deny" }`, "store.url changed",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}
