package configs

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRecognition(t *testing.T) {
	for started, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-filesystem /work":                       "filesystem",
		`cmd /c C:\node\NPX.CMD --yes @playwright/mcp@latest`:                        "playwright",
		"node /a/node_modules/@modelcontextprotocol/server-memory/dist/index.js":     "memory",
		`C:\npm\mcp-server-filesystem.cmd .`:                                         "filesystem",
		"pnpm dlx chrome-devtools-mcp@1.17.0":                                        "chrome-devtools",
		"uvx --python 3.12 mcp-server-git==2026.10.19 --repository .":                "git",
		"uv --directory /src run mcp-server-sqlite":                                  "sqlite",
		"python3.12 -m mcp_server_fetch":                                             "fetch",
		"env TZ=UTC /venv/bin/mcp-server-time":                                       "time",
		"docker run -i --rm -e TOKEN -v /a:/b ghcr.io/github/github-mcp-server:v1.2": "github",
		"npx mcp-remote https://mcp.notion.com/mcp":                                  "notion",
		"https://api.githubcopilot.com/mcp/":                                         "github",

		"https://mcp.notion.com.example.org/mcp":           "",
		"https://mcp.notion.com@example.org/":              "",
		"https://gitlab.com/someone/mcp":                   "",
		"npx @someone/mcp-server-git":                      "",
		"npx someone/mcp-server-git":                       "",
		"docker run -i someone/mcp-server-git":             "",
		"npx -p @someone/fork mcp-server-git":              "",
		"uvx --from someones-fork mcp-server-git":          "",
		"npx @playwright/mcp-extra":                        "",
		"my-server --wraps mcp-server-git @playwright/mcp": "",
	} {
		words := strings.Fields(started)
		s := &Server{Name: "filesystem", Transport: TransportStdio, Command: words[0], Args: words[1:]}
		if strings.HasPrefix(started, "https:") {
			s = &Server{Transport: TransportHTTP, URL: started}
		}
		got := ""
		if p := Default().ProfileOf(s); p != nil {
			got = p.Name
		}
		if got != want {
			t.Errorf("%s is taken for %q, want %q", started, got, want)
		}
	}
}

func withProfile(t *testing.T, name, profile, config string) (*Config, error) {
	dir := t.TempDir()
	if os.Mkdir(filepath.Join(dir, "profiles"), 0o700) != nil || os.WriteFile(filepath.Join(dir, "profiles", name), []byte(profile), 0o600) != nil {
		t.Fatal("cannot write the profile")
	}
	return Parse(filepath.Join(dir, FileName), []byte(config))
}

func TestTheUsersProfilesComeFirst(t *testing.T) {
	const profile = "\ufeffprograms = ['mcp-server-git']\r\n[[tools]]\r\nnames = ['a']\r\neffect = 'Read'\r\narguments = { p = 'READ' }\r\n"
	c, err := withProfile(t, "Mine.TOML", profile, `servers = [{name = "a", command = "mcp-server-git"},
		{name = "b", command = "mcp-server-git", profile = "none"}, {name = "c", command = "mcp-server-git", profile = "Slack"}]`)
	if err != nil {
		t.Fatal(err)
	}
	entry, _ := c.ProfileOf(c.Server("a")).Tool("a")
	if entry == nil || entry.Effect != "read" || entry.Arguments["p"] != "read" || c.ProfileOf(c.Server("b")) != nil || c.ProfileOf(c.Server("c")).Name != "slack" {
		t.Errorf("%+v", entry)
	}
	c, err = withProfile(t, "git.toml", "", `servers = [{name = "a", command = "mcp-server-git"}]`)
	if err != nil || c.ProfileOf(c.Server("a")) != nil {
		t.Error("a file of the same name does not replace the profile:", err)
	}
}

func TestMistakesInProfiles(t *testing.T) {
	const tool = "[[tools]]\nnames = ['a']\neffect = 'read'\n"
	for profile, want := range map[string]string{
		"\npackage = ['a']":               `a.toml:2: unknown key "package"`,
		"[[tools]]\nnames = ['a']":        "a.toml:1: this [[tools]] entry needs names and an effect",
		tool + "arguments = {p = 'reed'}": `a.toml:4: tools.arguments.p cannot be "reed"; did you mean "read"?`,
		tool + "when = {p = 'x'}":         "needs an entry for a without when",
		"names = [":                       "a.toml:1",
	} {
		if _, err := withProfile(t, "a.toml", profile, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", profile, err, want)
		}
	}
	_, err := withProfile(t, "notes.txt", "?", "[[servers]]\nname = 'a'\ncommand = 'x'\nprofile = 'playwrigth2'")
	if err == nil || !strings.Contains(err.Error(), `spine.toml:4: servers.profile cannot be "playwrigth2"; did you mean "playwright"?`) {
		t.Error(err)
	}
}

func TestTheFilterExcludesNoRuleThatMatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "é", "*", "?", "[ab]", "[]a]", "[!a]"}), 1, 6).Draw(t, "pattern"), "")
		name := rapid.StringOfN(rapid.SampledFrom([]rune("abé]")), 0, 6, -1).Draw(t, "name")
		c := Config{Security: Security{Tools: slices.Repeat([]Rule{{Pattern: pattern}}, manyRules)}}
		if (c.RuleFor("s", name) != nil) != Match(pattern, name) {
			t.Fatal("RuleFor and Match differ")
		}
	})
}

// BenchmarkProfiles is what the first list of tools pays for recognition.
func BenchmarkProfiles(b *testing.B) {
	files, _ := fs.Sub(profileFiles, "profiles")
	for b.Loop() {
		if _, err := readProfiles(files, "profiles"); err != nil {
			b.Fatal(err)
		}
	}
}

func TestABuiltinProfileIsRecognisedByAllThatItNames(t *testing.T) {
	for _, b := range builtinProfiles() {
		whole := b.whole()
		if !slices.Equal(slices.Concat(b.head.Packages, b.head.Programs, b.head.URLs), slices.Concat(whole.Packages, whole.Programs, whole.URLs)) {
			t.Errorf("%s: write packages, programs and urls each on one line", whole.Name)
		}
	}
}
