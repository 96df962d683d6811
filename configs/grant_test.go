package configs

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestAGrantIsWrittenListedAndRevoked(t *testing.T) {
	for _, before := range []string{
		"# mine\n[security.path]\nallowed_roots = [\"~/work\", \"${PROJECT}\"] # kept\n",
		"security.path.allowed_roots = []\r\n\r\n[[security.tools]] # mine\r\npattern = '*'\r\naction = 'audit'\r\nrate_limit = 3\r\n",
		"[security] # mine\ntools = [{pattern = 'write_*', require_confirmation = true}]\npath.allowed_roots = []\n",
	} {
		for _, grant := range []Grant{
			{Kind: GrantTool, Server: "files", Tool: "write_file", Value: "/work/[a]/${b}"},
			{Kind: GrantTool, Server: "files", Tool: "write_file"},
			{Kind: GrantPath, Value: "/work/*.pem"},
			{Kind: GrantRoot, Value: "/other"},
		} {
			had, _ := Grants([]byte(before))
			after, err := AddGrant([]byte(before), grant)
			if err != nil {
				t.Fatalf("%s: %v", grant, err)
			}
			has, err := Grants(after)
			added := slices.DeleteFunc(has, func(g WrittenGrant) bool { return slices.Contains(had, g) })
			if err != nil || len(added) != 1 || added[0].Kind != grant.Kind {
				t.Fatalf("%s gave %v, %v in:\n%s", grant, added, err, after)
			}
			revoked, err := RevokeGrant(after, added[0])
			left, _ := Grants(revoked)
			if err != nil || !reflect.DeepEqual(left, had) || !strings.Contains(string(revoked), "# mine") {
				t.Errorf("revoking %s gave %v:\n%s", grant, err, revoked)
			}
		}
	}
}

func TestRevokingTheOnlyRuleLeavesNone(t *testing.T) {
	data, _ := AddGrant([]byte("# mine\n"), Grant{Kind: GrantTool, Server: "files", Tool: "write_file", Value: "/work"})
	grants, _ := Grants(data)
	if revoked, err := RevokeGrant(data, grants[0]); err != nil || strings.TrimSpace(string(revoked)) != "# mine" {
		t.Errorf("got %v:\n%s", err, revoked)
	}
}

func TestADenialOvertakesAnEarlierGrant(t *testing.T) {
	data, _ := SetRule(nil, Rule{Server: "files", Pattern: "write_file", RequireConfirmation: new(true)})
	data, _ = AddGrant(data, Grant{Kind: GrantTool, Server: "files", Tool: "write_file", Value: "/work"})
	data, err := SetRule(data, Rule{Server: "files", Pattern: "write_file", Action: "deny"})
	if c, _ := Parse(FileName, data); err != nil || c.Security.Tools[0].Action != "deny" {
		t.Errorf("got %v:\n%s", err, data)
	}
}
