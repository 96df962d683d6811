package configs

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"spine/configs/vault"
)

func TestExpand(t *testing.T) {
	isolate(t)
	t.Setenv("A", "${B}")
	t.Setenv("EMPTY", "")
	if err := vault.Set("S", "kept"); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"<${A}>":                    "<${B}>",
		"$A $$ ${EMPTY}":            "$A $$ ",
		"$${A}":                     "${A}",
		"${EMPTY:-x}${NO_SUCH:-}":   "x",
		`${NO_SUCH:-{"a":"${A}"}}`:  `{"a":"${B}"}`,
		"${secret:S}${secret:T:-!}": "kept!",
		"${NO_SUCH}":                "the environment variable NO_SUCH is not set",
		"${secret:T}":               "the secret T is not set; run 'spine secret set T'",
		"${A":                       "a ${ has no closing }; write $${ for a literal ${",
	} {
		got, err := Expand(text)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestEscapeUndoesExpand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("${}a:-"))).Draw(t, "text")
		if got, err := Expand(Escape(text)); got != text {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestExpandedLeavesTheConfigAlone(t *testing.T) {
	t.Setenv("A", "b")
	c := parse(t, "[[servers]]\nname = 's'\ncommand = '${A}'\nargs = ['${A}']\nenv.E = '${A}'\nheaders.H = '${A}'\nurl = '${A}'\noauth.client_secret = '${A}'")
	values := func(s Server) string {
		return strings.Join([]string{s.Command, s.Args[0], s.Env["E"], s.Headers["H"], s.URL, s.OAuth.ClientSecret}, "")
	}
	if s, err := c.Servers[0].Expanded(); err != nil || values(s) != "bbbbbb" || values(c.Servers[0]) != strings.Repeat("${A}", 6) {
		t.Errorf("got %+v, %v from %+v", s, err, c.Servers[0])
	}
}

func TestCredentials(t *testing.T) {
	isolate(t)
	t.Setenv("SOME_TOKEN", "from-the-environment")
	t.Setenv("FOLDER", "/home/me/projects")
	if err := vault.Set("ANY", "from-the-vault"); err != nil {
		t.Fatal(err)
	}
	generated := "aB3dE5fG7" + "hJ9kL1mN3pQ5"
	got := parse(t, `
[[servers]]
name = "s"
command = "x"
args = ["-y", "@scope/server-name", "${FOLDER}", "--token", "after-a-flag", "--api-key=joined-flag", "--auth", "--verbose-mode",
  "-e", "DB_PASSWORD=docker-style", "--header", "Authorization: Bearer header-arg", "postgres://me:p%40ss-in-url@db/app",
  "postgres://postgres:postgres@db/app", "${NO_SUCH}${SOME_TOKEN}", "--max-tokens", "1000000", 'C:\Users\me\Key Notes']
url = "https://h/s/`+generated+`/mcp?api_key=in-a-query&region=europe-west"
headers = { Authorization = "Bearer in-a-header", Accept = "application/json" }
oauth = { client_id = "public-client", client_secret = "oauth-secret" }
[servers.env]
GITHUB_PERSONAL_ACCESS_TOKEN = "plain-env-value"
ANYTHING = "${secret:ANY}"
OPENAPI_MCP_HEADERS = '{"Authorization": "Bearer inside-json", "Version": "2022-06-28"}'
CONNECTION = "Server=database;Password=semi-colons;Trusted=no"
GOOGLE_APPLICATION_CREDENTIALS = "/home/me/key.json"
SSH_KEY_PATH = "keys/deploy"
AUTH_MODE = "interactive"
JIRA_PROJECT_KEY = "PLATFORM"
TENANT = "123e4567-e89b-12d3-a456-426614174000"
TOKEN_URL = "https://example.com/token"
NODE_ENV = "production"
[[webhooks.hooks]]
url = "https://hooks.example.com/T0/B0"
[[clients]]
name = "c"
token = "client-token"
[store]
url = "postgres://spine:store-password@db/spine"`).Credentials()
	want := []string{
		generated, "after-a-flag", "client-token", "docker-style", "from-the-environment", "from-the-vault", "header-arg",
		"https://hooks.example.com/T0/B0", "in-a-header", "in-a-query", "inside-json", "joined-flag", "oauth-secret",
		"p%40ss-in-url", "p@ss-in-url", "plain-env-value", "semi-colons", "store-password",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func FuzzSecretsIn(f *testing.F) {
	f.Add("token", `{"a": ["b=c;d: https://u:p@h/?k=${V:-x}"]}`)
	f.Fuzz(func(t *testing.T, name, value string) {
		if slices.ContainsFunc(SecretsIn(name, value), tooPlain) {
			t.Fatal("an ordinary word would be masked")
		}
	})
}

func TestAReferenceThatIsPassedOnIsNoCredential(t *testing.T) {
	cfg := parse(t, "[[servers]]\nname = 'a'\ncommand = 'x'\nargs = ['--header', 'Authorization: Bearer ${UNSET_KEY:-$${UNSET_KEY}}']")
	if found := cfg.Credentials(); len(found) > 0 {
		t.Errorf("%q would be masked", found)
	}
}
