package configs

import (
	"slices"
	"strings"
	"testing"
)

func TestEditingASandboxHoweverItIsWritten(t *testing.T) {
	const first, last = "[[servers]]\nname = \"a\"\ncommand = \"npx\" # mine\n", "\n[[servers]]\nname = \"b\"\nurl = \"https://example.com/mcp\"\n"
	for _, written := range []string{
		"", "sandbox = {}\n", "sandbox = { enabled = false, hosts = [\"old.example\"] }\n", "sandbox.required = false\n",
		"[servers.sandbox]\n", "[servers.sandbox]\nenabled = false\nread = [\n  \"~/docs\",\n]\n", "[servers.env]\nA = \"b\"\n",
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			data, err := SetSandbox([]byte(strings.ReplaceAll(first+written+last, "\n", newline)), "a", true)
			folder := t.TempDir()
			for _, grant := range []Grant{{GrantHost, "a", "", "new.example:443"}, {GrantWrite, "a", "", folder}} {
				if err == nil {
					data, err = AddGrant(data, grant)
				}
			}
			if err != nil {
				t.Fatalf("%q: %v", written, err)
			}
			c, err := Parse(FileName, data)
			if err != nil || !c.Servers[0].Sandboxed() || !slices.Contains(c.Servers[0].Sandbox.Hosts, "new.example:443") ||
				!slices.Equal(c.Servers[0].Sandbox.Write, []string{folder}) || !strings.Contains(string(data), "# mine") {
				t.Errorf("%q became (%v):\n%s", written, err, data)
			}
			data, _ = SetSandbox(data, "a", false)
			if c, err := Parse(FileName, data); err != nil || c.Servers[0].Sandboxed() {
				t.Errorf("it is not off (%v):\n%s", err, data)
			}
		}
	}
	if data, _ := SetSandbox([]byte(first), "a", true); string(data) != first+"sandbox = {}\n" {
		t.Errorf("got %s", data)
	}
	if _, err := SetSandbox([]byte(first+last), "b", true); err == nil {
		t.Error("a remote server got a sandbox")
	}
}
