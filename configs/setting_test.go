package configs

import (
	"slices"
	"strings"
	"testing"
)

func TestASettingIsFoundWhereItIsWritten(t *testing.T) {
	const text = `[[servers]]
name = "a"
command = "x"
[[servers]]
name = "b"
command = "x"
token_limit = 5 # low
[security.path]
denied_patterns = [
  "*.pem",
]
[[security.tools]]
pattern = "write"
require_confirmation = false
paths = ["/work"]
[[security.tools]]
pattern = "write"
require_confirmation = true
`
	for setting, want := range map[Setting][]Passage{
		{Key: "servers.token_limit", Server: "b"}:                   {{7, "token_limit = 5 # low"}},
		{Key: "servers.token_limit", Server: "a"}:                   nil,
		{Key: "servers.token_limit", Server: "gone"}:                nil,
		{Key: "security.path.denied_patterns"}:                      {{9, "denied_patterns = [\n  \"*.pem\",\n]"}},
		{Key: "security.tools.require_confirmation", Name: "write"}: {{16, "[[security.tools]]\npattern = \"write\"\nrequire_confirmation = true"}},
		{Key: "approvals.after_injection"}:                          nil,
	} {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if got := setting.Find(FileName, []byte(saved)); !slices.Equal(got, want) {
				t.Errorf("%v: got %+v", setting, got)
			}
		}
	}
}

func TestTheDefaultOfASetting(t *testing.T) {
	for key, want := range map[string]string{"approvals.after_injection": "true", "injection.action": `"flag"`, "servers.token_limit": "", "no.such": ""} {
		if got := (Setting{Key: key}).Default(); got != want {
			t.Errorf("%s: got %q", key, got)
		}
	}
}
