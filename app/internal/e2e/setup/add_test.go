package setup

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/configs"
)

func TestAddAndRemoveKeepTheRestOfTheConfig(t *testing.T) {
	u := newUser(t)
	before := u.read(u.Config("# mine", "[security]", "scrub_secrets_in_responses = false # why").Dir + "/spine.toml")
	c, shop := u.Serve(), u.repository("shop")
	u.Write("shop/script.json", "{}")
	given, typed := "made-up-"+"credential-3", "hunter 2"
	u.runIn(shop, typed+"\r\n", "add notes -e API_KEY="+given+" -e PIN -- "+harness.MockBinary(t)+" script.json --flag", 0, "tools", "NOTES_API_KEY, NOTES_PIN", "'spine setup' connects them")
	u.holds(c.AwaitTool("process").Call("process", nil).Text(), given, typed, "--flag")
	added := u.read(u.configPath())
	if !strings.HasPrefix(added, before) || strings.Contains(added, given) || strings.Contains(added, typed) {
		t.Errorf("the config became:\n%s", added)
	}
	for command, cause := range map[string]string{
		"add Notes -- x y": "spine add Notes-2 -- x y", "add b x y": "spine add b -- x y", "add b -- no-such-program": "--force", "add b -- sh -c x": "is a shell", "add spine -- x": "reserved",
		"add githb": `did you mean "github"`, "add b -e PIN -- x": "nothing was given", "add b --project -- x": "needs a project", "remove note": `did you mean "notes"`,
	} {
		u.run("", command, 1, cause)
	}
	for _, command := range []string{"add a b -- c", "add b npx -y c", "add https://mcp.example.com/mcp"} {
		u.run("", command, 2, "NAME -- COMMAND")
	}
	if u.read(u.configPath()) != added {
		t.Errorf("a failure changed the config:\n%s", u.read(u.configPath()))
	}
	u.run("", "remove notes", 0, "spine secret delete NOTES_PIN")
	u.awaitTools(c, "")
	if got := u.read(u.configPath()); strings.TrimSpace(got) != strings.TrimSpace(before) {
		t.Errorf("the config became:\n%s", got)
	}
}

func TestAddStartsAProfileAndAsksForWhatItNeeds(t *testing.T) {
	u := newUser(t)
	shop := u.repository("shop")
	u.Write(filepath.Join(u.Dir, "profiles", "notes.toml"), fmt.Sprintf(
		"[start]\ncommand = [%q, %q]\nargs = ['${PROJECT}']\ncredentials = ['NOTES_TOKEN']\nsettings = ['TEAM']", harness.MockBinary(t), u.mock().Args[0]))
	untrusted := u.Write("shop/spine.toml", u.offering("theirs", "theirs"))
	u.runIn(shop, "kept-apart-1\nred\n", "add notes --project --client codex", 0, "It needs NOTES_TOKEN", "It needs TEAM")
	u.holds(u.read(u.configPath()), `TEAM = "red"`, "${secret:NOTES_TOKEN}", `profile = "notes"`)
	u.holds(u.serveIn(shop, "--client", "codex").Call("process", nil).Text(), "red", fmt.Sprintf("%q", shop))
	u.lists(u.serveIn(shop, "--client", "gemini"), "")
	if len(u.Received("theirs")) > 0 || strings.Contains(u.read(untrusted), "notes") {
		t.Error("the project's own file was used")
	}
}

func TestAddKeepsAServerBesideAFileThatItHasYetToMake(t *testing.T) {
	u := newUser(t)
	shop, server := u.repository("shop"), u.mock()
	u.runIn(shop, "", "add db -- "+server.Command+" "+server.Args[0]+" --db=./new.db", 0)
	u.holds(u.read(u.configPath()), "cwd = "+configs.Format(shop))
}

func TestEveryProfileSaysHowToStartItsServer(t *testing.T) {
	t.Parallel()
	cfg := configs.Default()
	for _, p := range cfg.Profiles() {
		if len(p.Packages)+len(p.Programs) == 0 { // it is hosted, and added by its URL
			continue
		}
		if words := p.Start.Command; len(words) == 0 || cfg.ProfileOf(&configs.Server{Command: words[0], Args: words[1:]}) != p {
			t.Errorf("%s starts %q", p.Name, words)
		}
	}
}

func TestAddAsksARemoteServersToken(t *testing.T) {
	u, other := newUser(t), harness.NewHome(t)
	behind, _ := url.Parse(strings.TrimSuffix(other.Config(other.Mock("m", mock.Script{})).Listen("--no-auth").URL, "/mcp"))
	token := "made-up-" + "credential-4"
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Host = behind.Host
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	u.run("wrong\n", "add far "+remote.URL+"/mcp", 1, "nothing was changed")
	if _, err := os.Stat(u.configPath()); err == nil || u.run("", "secret list", 0) != "" {
		t.Error("something was stored")
	}
	u.run(token+"\n", "add far "+remote.URL+"/mcp", 0, "FAR_TOKEN")
	u.run("", "call echo", 0)
}
