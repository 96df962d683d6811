package oauth

import (
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
)

func TestParseChallenge(t *testing.T) {
	for header, want := range map[string]challenge{
		`Bearer`: {},
		`Bearer realm="a, scope=b", Resource_Metadata = "https://s.test/m?a=b", scope="x  y"`: {"https://s.test/m?a=b", []string{"x", "y"}},
		`Basic realm="say \"scope=no\"", Bearer resource_metadata=https://s.test/m,scope=x`:   {"https://s.test/m", []string{"x"}},
	} {
		if got := parseChallenge(http.Header{"Www-Authenticate": {header}}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v", header, got)
		}
	}
}

func FuzzChallenge(f *testing.F) {
	f.Add(`a", scope="forged`)
	f.Fuzz(func(t *testing.T, realm string) {
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(realm)
		got := parseChallenge(http.Header{"Www-Authenticate": {`Bearer scope="real", realm="` + quoted + `"`}})
		if !reflect.DeepEqual(got, challenge{scopes: []string{"real"}}) {
			t.Errorf("the realm changed the challenge to %+v", got)
		}
	})
}

func TestWhereALoginMayLead(t *testing.T) {
	far, near := discovery{server: &url.URL{Scheme: "https", Host: "s.test", Path: "/a/mcp"}}, discovery{server: &url.URL{Scheme: "http", Host: "localhost:1"}}
	for address, want := range map[string][2]bool{
		"https://as.test/x": {true, true}, "http://as.test/x": {}, "javascript:alert(1)": {}, "https:///x": {},
		"http://127.0.0.1:2/x": {false, true}, "https://localhost/x": {false, true},
	} {
		farErr := far.check(address)
		nearErr := near.check(address)
		if got := [2]bool{farErr == nil, nearErr == nil}; got != want {
			t.Errorf("%s: %v, %v", address, farErr, nearErr)
		}
	}
	for resource, want := range map[string]bool{
		"https://s.test/a/mcp": true, "https://S.test:443/": true, "https://s.test/a": true,
		"https://s.test/a/m": false, "https://s.test/b": false, "https://other.test/a/mcp": false, "http://s.test/a/mcp": false, "": false,
	} {
		if far.covers(resource) != want {
			t.Errorf("covers(%q) is not %v", resource, want)
		}
	}
}
