package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func parse(t testing.TB, text string) *Config {
	t.Helper()
	c, err := Parse(FileName, []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return c
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// isolate gives the test a SPINE_HOME of its own.
func isolate(t testing.TB) string {
	home := t.TempDir()
	t.Setenv("SPINE_HOME", home)
	t.Setenv("SPINE_CONFIG", "")
	return home
}

func TestMistakesComeWithLineAndFix(t *testing.T) {
	const server = "[[servers]]\nname = 'a'\ncommand = 'x'\n"
	for _, test := range []struct {
		text string
		line int
		says string
	}{
		{"\n[[security.tool]]\npattern = 'x'", 2, `unknown key "security.tool"; did you mean "tools"?`},
		{server + server + "timeout = 5", 7, `did you mean "timeout_seconds"?`},
		{server + "[servers.oauth]\nclientid = 'x'", 5, `did you mean "client_id"?`},
		{"[security]\ntools = [\n{pattern = 'a'},\n{pattern = 'b', acton = 'deny'},\n]", 4, `did you mean "action"?`},
		{"[[security.tools]]\npattern = 'a'\naction = 'deny'\nAction = 'allow'", 4, `unknown key "security.tools.Action"`},
		{"[Security]\npin_tools = 'off'", 1, `did you mean "security"?`},
		{"[security]\nallowed_roots = ['.']", 2, "move it to [security.path]"},
		{"[security.tools]\npattern = 'x'", 1, "each headed [[security.tools]]"},
		{"[tool_cache]\nenabled = 'true'", 2, "must be a boolean"},
		{server + "args = [\n'a',\n1,\n]", 6, "servers.args must be a string"},
		{server + "env = { PORT = 80 }", 4, "servers.env.PORT must be a string"},
		{server + "headers = { a = '1', A = '2' }", 4, "only by case"},
		{server + "timeout_seconds = 0", 4, "at least 0.001"},
		{server + "timeout_seconds = nan", 4, "must be from"},
		{server + "timeout_seconds = inf", 4, "must be from"},
		{server + "transport = 'http'", 4, `did you mean "streamable-http"?`},
		{server + "transport = 'sse'", 1, "must be a URL"},
		{server + "[[servers]]\nname = 'A'\ncommand = 'x'", 5, "duplicate"},
		{"[[servers]]\ncommand = 'x'\nname = 'Spine'", 3, "reserved"},
		{server + "[[servers]]\nname = 'b'", 4, "needs a command or a url"},
		{"[[servers]]\ncommand = 'x'", 1, "needs a name"},
		{"[minifier]\nlevel = 4", 2, "from 0 to 3"},
		{"[minifier]\nlevel = 1.5", 2, "whole number"},
		{"[token_budget]\nwarn_at = 80", 2, "from 0 to 1"},
		{"[token_budget]\ndaily_limit = -1", 2, "at least 0"},
		{"[[security.tools]]\npattern = 'write_[a'", 2, "bad pattern"},
		{"[[security.tools]]\npattern = '[z-a]'", 2, "bad pattern"},
		{"[[security.tools]]\npattern = 'rm '", 2, "no space"},
		{"[ui]\ntheme =\u00a0'dark'", 2, "no-break"},
		{"[[security.tools]]\naction = 'deny'", 1, "needs a pattern"},
		{"[[security.tools]]\npattern = 'a'\naction = 'block'", 3, "allow, deny, audit"},
		{"[security.path]\ndenied_patterns = ['{a,b']", 2, "bad pattern"},
		{"[security.path]\nallowed_roots = ['']", 2, "empty path"},
		{"[security.path]\nallowed_roots = ['${SPINE_TEST_UNSET}']", 2, "SPINE_TEST_UNSET is not set"},
		{"[security.path]\nallowed_roots = [\"C:\\temp\\new\"]", 2, "single quotes"},
		{"[spine]\nlog_file = \"C:\\Users\"", 2, "single quotes"},
		{"[ui]\ntheme = “dark”", 2, "curly"},
		{"[ui]\ntheme = dark", 2, "goes in quotes"},
		{"[plugins]\nenabled = True # as in Python", 2, "lower case"},
		{"[ui]\ntheme = 'dark'\ntheme = 'light'", 3, "already defined"},
		{"[ui]\nkeys = {quit = 'x'}\nkeys = {help = 'y'}", 3, "already defined"},
		{"[security]\ntools = [{pattern = 'a'}]\ntools = []", 3, "already defined"},
		{"[ui]\n[spine]\n[ui]", 3, "already been defined"},
		{"[minifier]\nlevel = 99999999999999999999", 2, "out of range"},
		{"[" + strings.Repeat("a", 3<<20) + "]\n" + manyKeys(50), 3, "may take 16 MiB"},
		{"[ui.keys]\naprove = 'y'", 2, `did you mean "approve"?`},
		{"[ui.keys]\napprove = 'ctrl+c'", 2, "always quits"},
		{"[[injection.exceptions]]\ncategory = 'jail_break'", 2, `did you mean "jailbreak"?`},
		{"[[injection.exceptions]]", 1, "needs a server, a tool or a category"},
		{"[[webhooks.hooks]]\nurl = 'https://h'\nevents = ['budget']", 3, "cannot be"},
		{"[[webhooks.hooks]]\nurl = 'hooks.example.com'", 2, "must be a URL"},
		{"[tool_aliases.aliases]\na = 'x'\nb = 'x'", 3, "same alias"},
		{server + "[[clients]]\nname = 'c'\ntoken = 't'\nservers = ['b']", 7, `did you mean "a"?`},
		{"[[clients]]\nname = 'c'\ndaily_limit = 5", 1, "token must be set"},
		{"[store]\nurl = 'mysql://h'", 2, "postgres://"},
		{"[http]\ntls_key = 'k'", 1, "both"},
		{"a = " + strings.Repeat("[", 1<<20), 1, ""},
		{strings.Repeat("#", maxFileSize+1), 1, "at most 4 MiB"},
		{"\n[" + strings.Repeat("a.", 100_000) + "a]", 2, "nest them 64 deep"},
		{"\na = " + strings.Repeat("[", 99) + strings.Repeat("]", 99), 2, "nest them 64 deep"},
		{manyKeys(maxKeyNames + 5), maxKeyNames + 1, "at most 10000 different keys"},
	} {
		_, err := Parse(FileName, []byte(test.text))
		got, ok := errors.AsType[*Error](err)
		if !ok || got.Line != test.line || !strings.Contains(got.Message, test.says) || filepath.Base(got.Path) != FileName {
			t.Errorf("%.80q: got %v, want line %d with %q", test.text, err, test.line, test.says)
		}
	}
}

func TestAllMistakesAreReportedInOrder(t *testing.T) {
	_, err := Parse(FileName, []byte("[ui]\nthem = 1\n[spine]\nlog = 1\n[minifier]\nlevel = 9"))
	if lines := regexp.MustCompile(`toml:\d`).FindAllString(err.Error(), -1); !slices.Equal(lines, []string{"toml:2", "toml:4", "toml:6"}) {
		t.Error(err)
	}
}

func TestEntriesGetDefaultsAndPathsStartAtTheFile(t *testing.T) {
	dir := t.TempDir()
	c, err := Parse(filepath.Join(dir, FileName), []byte(`
servers = [{name = "a", command = "bin/a", timeout_seconds = 2}, {name = "b", url = "https://h/mcp", cwd = "sub"}]
webhooks.hooks = [{url = "https://h"}]
security.tools = [{pattern = "*"}]
security.path.allowed_roots = [".", "~/notes"]
routing.embedding_model = "model"
token_budget.daily_limit = 1e6`))
	if err != nil {
		t.Fatal(err)
	}
	a, b := DefaultServer(), DefaultServer()
	a.Name, a.Command, a.Cwd, a.Timeout = "a", filepath.Join(dir, "bin/a"), dir, 2
	b.Name, b.URL, b.Cwd, b.Transport = "b", "https://h/mcp", filepath.Join(dir, "sub"), TransportHTTP
	home, _ := os.UserHomeDir()
	got := []any{c.Servers, c.Webhooks.Hooks, c.Security.Tools, c.Security.Path.AllowedRoots, c.Routing.EmbeddingModel, c.Plugins.Directory, c.TokenBudget.DailyLimit}
	want := []any{
		[]Server{a, b}, []Hook{{URL: "https://h", Events: []string{"security"}, Format: "json", Timeout: 10}},
		[]Rule{{Pattern: "*", Action: "allow"}}, []string{dir, filepath.Join(home, "notes")},
		filepath.Join(dir, "model"), filepath.Join(dir, "plugins"), int64(1_000_000),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestVariablesExpandInPathPatternsAndInPython(t *testing.T) {
	t.Setenv("PLACE", "private")
	c := parse(t, "[security.path]\ndenied_patterns = ['${PLACE}/**', '*.{a,b}']\n[plugins]\npython = '${PLACE}/python'")
	if denied := c.Security.Path.DeniedPatterns; !slices.Equal(denied, []string{"private/**", "*.{a,b}"}) ||
		c.Plugins.Python != filepath.Join(filepath.Dir(c.Path), "private", "python") {
		t.Errorf("got %q and %s", denied, c.Plugins.Python)
	}
	if _, err := Parse(FileName, []byte("security.path.denied_patterns = ['${NOT_SET_HERE}/**']")); err == nil {
		t.Error("a pattern that can match nothing was accepted")
	}
}

func TestThePythonProgramsConfigLoadsHoweverItWasSaved(t *testing.T) {
	text := contents(t, "testdata/mcp-spine.toml")
	want := parse(t, text)
	if want.Spine.LogLevel != "debug" || want.Routing.EmbeddingModel != DefaultModel || want.Servers[0].Timeout != 30.5 ||
		want.RuleFor("local", "execute_command").Action != "deny" {
		t.Errorf("misread: %+v", want)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), wide} {
		if got := Changes(want, parse(t, saved)); got != nil {
			t.Errorf("%.20q reads differently: %q", saved, got)
		}
	}
}

// everyKey lists the keys below a table, tables included, as plain writes them.
func everyKey(key string, table reflect.Type) (all []string) {
	if table.Kind() == reflect.Slice || table.Kind() == reflect.Pointer {
		table = table.Elem()
	}
	if table.Kind() == reflect.Struct {
		for name, field := range keys(table) {
			all = append(append(all, join(key, name)), everyKey(join(key, name), field.Type)...)
		}
	}
	return all
}

func TestTheExampleShowsEveryKeyAndTheDefaults(t *testing.T) {
	text := contents(t, "example.spine.toml")
	want := []string{"servers.files added", "approvals.confirm_destructive: false → true"}
	if got := Changes(parse(t, ""), parse(t, text)); !slices.Equal(got, want) {
		t.Errorf("it departs from the defaults in %q", got)
	}
	text = regexp.MustCompile(`(?m)^# (\[|\w+ = )`).ReplaceAllString(text, "$1")
	parse(t, text)
	shown := map[string]bool{}
	for key := range outline([]byte(text)).places {
		shown[plain(key)] = true
	}
	for _, key := range everyKey("", reflect.TypeFor[Config]()) {
		if !shown[key] {
			t.Errorf("the example lacks %s", key)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	sections := strings.Split(contents(t, "../docs/config.md"), "\n### ")
	for _, key := range everyKey("", reflect.TypeFor[Config]()) {
		table, _, _ := strings.Cut(key, ".")
		name := regexp.MustCompile("[`.[]" + key[strings.LastIndexByte(key, '.')+1:] + "[]`.]")
		if !slices.ContainsFunc(sections, func(section string) bool {
			return strings.HasPrefix(strings.TrimLeft(section, "`["), table) && name.MatchString(section)
		}) {
			t.Errorf("docs/config.md lacks %s", key)
		}
	}
}

func TestTheManualsExamplesLoad(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md") {
		for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(contents(t, page), -1) {
			text := example[1]
			for _, named := range regexp.MustCompile(`(?m)^servers = \[("\w+")`).FindAllStringSubmatch(text, -1) {
				text += "[[servers]]\ncommand = 'x'\nname = " + named[1] + "\n" // which the example takes for granted
			}
			config := page
			if strings.HasPrefix(text, "packages =") { // a profile, which is read with a config beside it
				config = filepath.Join(t.TempDir(), FileName)
				if err := Replace(filepath.Join(filepath.Dir(config), "profiles", "example.toml"), []byte(text), nil); err != nil {
					t.Fatal(err)
				}
				text = ""
			}
			if _, err := Parse(config, []byte(text)); err != nil {
				t.Errorf("%v, in:\n%s", err, text)
			}
		}
	}
}

func TestWhatThePythonProgramLetPassLoads(t *testing.T) {
	c, err := Parse(FileName, []byte("spine.log_level = 'WARNING'\nwebhooks = {enabled = false, hooks = [{url = ''}]}"))
	if err != nil || c.Spine.LogLevel != "warn" {
		t.Errorf("got %+v, %v", c, err)
	}
}

func manyKeys(n int) string {
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, "k%d = 1\n", i)
	}
	return string(text)
}

func TestNearestOfNothing(t *testing.T) {
	if got := Nearest("a", nil); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestWarnings(t *testing.T) {
	isolate(t)
	const server = "[[servers]]\nname = 'files'\ncommand = 'x'\n"
	for text, want := range map[string]string{
		"[[security.tools]]\npattern = 'write_file'\n[[security.tools]]\npattern = 'write_*'": "",
		"[[security.tools]]\npattern = 'write_*'\n[[security.tools]]\npattern = 'write_file'": `"write_file" never applies`,
		"[[security.tools]]\npattern = '*_file'\n[[security.tools]]\npattern = 'w*_file'":     `"w*_file" never applies`,
		"[[security.tools]]\npattern = 'a?[bc]'\n[[security.tools]]\npattern = 'a?[bc]'":      `"a?[bc]" never applies`,
		"[[security.tools]]\npattern = '*'\nserver = 'file'":                                  `did you mean "files"?`,
		"env.A = '${secret:MISSING}'":                     "spine secret set MISSING",
		"url = 'https://h'":                               "its url is not used",
		"[[webhooks.hooks]]\nurl = '${SPINE_TEST_UNSET}'": "SPINE_TEST_UNSET",
		"[minifier]\npreserve_required = false":           "always kept",
		"[security.path]\nallowed_roots = ['no/such']":    "does not exist",
	} {
		if got := strings.Join(parse(t, server+text).Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(contents(f, "example.spine.toml"))
	f.Add("security = { tools = [{ pattern = '[a-' }], path.x = 1 }\n[[servers]]\nargs = [[1], {a = 2}]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse(FileName, []byte(text)); err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Line < 1 || mistake.Line > strings.Count(text, "\n")+1 {
				t.Fatalf("no line in %v", err)
			}
			return
		}
		if edited, err := SetRule([]byte(text), Rule{Pattern: "t", Server: "s", Action: "deny"}); err == nil {
			if parse(t, string(edited)).RuleFor("s", "t").Action != "deny" {
				t.Fatalf("the rule has no effect in:\n%s", edited)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, servers := range []int{5, 50, 500} {
		var text strings.Builder
		for i := range servers {
			fmt.Fprintf(&text, "[[servers]]\nname = 's%d'\ncommand = 'npx'\nargs = ['-y', 'a-server']\nenv = { A = '${A}' }\n", i)
			fmt.Fprintf(&text, "[[security.tools]]\npattern = 'tool_%d*'\naction = 'deny'\n", i)
		}
		b.Run(fmt.Sprint(servers, " servers and rules"), func(b *testing.B) {
			for b.Loop() {
				parse(b, text.String())
			}
		})
	}
}
