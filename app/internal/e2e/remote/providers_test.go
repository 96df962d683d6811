package remote_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"spine/app/internal/harness"
)

func errorIf(wrong bool, code string) string {
	if wrong {
		return code
	}
	return ""
}

const ownClient = `oauth = { client_id = "mine", client_secret = "hush" }`

// knownProviders models what users report of each provider. A login with the
// keys in refused fails and names hint; one with the keys in works succeeds.
func knownProviders() map[string]struct {
	ways
	refused, hint, works string
} {
	entra := ways{
		resource:   object{"authorization_servers": []string{"$AS/common/v2.0"}},
		metadataAt: "$AS/common/v2.0/.well-known/openid-configuration",
		metadata:   object{"issuer": "$AS/{tenantid}/v2.0", "registration_endpoint": nil, "code_challenge_methods_supported": nil},
		iss:        "$AS/72f988bf/v2.0",
		refuseLogin: func(_ *provider, query url.Values) string {
			return errorIf(query.Has("resource") && query.Get("resource") != "api://app", "invalid_target")
		},
		refuseToken: func(p *provider, r *http.Request) string {
			return errorIf(r.FormValue("resource") != p.asked.Get("resource"), "invalid_target")
		},
	}
	entraApp := entra
	entraApp.resource = object{"resource": "api://app", "authorization_servers": []string{"$AS/common/v2.0"}}
	secretInBody := func(_ *provider, r *http.Request) string {
		return errorIf(r.FormValue("client_secret") != "hush", "invalid_client")
	}
	return map[string]struct {
		ways
		refused, hint, works string
	}{
		"Atlassian": {ways: ways{
			resource:   object{"authorization_servers": []string{"$AS/tenant"}},
			metadataAt: "$AS/tenant/.well-known/oauth-authorization-server", iss: "$AS",
		}},
		"Atlassian's first server": {ways: ways{
			noResource: true, metadataAt: "$MCP/.well-known/oauth-authorization-server", metadata: object{"authorization_endpoint": "$MCP/authorize"},
		}},
		"Entra": {ways: entra, hint: "oauth.client_id", works: `oauth = { client_id = "mine" }`},
		"Entra with an application's URI": {
			ways: entraApp, refused: `oauth = { client_id = "mine" }`, hint: `oauth.params = { resource = "api://app" }`,
			works: `oauth = { client_id = "mine", params = { resource = "api://app" } }`,
		},
		"Cognito": {
			ways: ways{
				resource:   object{"authorization_servers": []string{"$MCP/pool"}},
				metadataAt: "$MCP/pool/.well-known/openid-configuration",
				metadata:   object{"issuer": "$MCP/pool", "registration_endpoint": nil, "code_challenge_methods_supported": nil},
				refuseLogin: func(_ *provider, query url.Values) string {
					return errorIf(!strings.HasPrefix(query.Get("redirect_uri"), "http://localhost:"), "redirect_mismatch")
				},
			},
			refused: ownClient, hint: "oauth.redirect_host", works: `oauth = { client_id = "mine", redirect_host = "localhost" }`,
		},
		"Google": {
			ways: google(), hint: "oauth.client_id",
			works: `oauth = { client_id = "mine", client_secret = "hush", params = { access_type = "offline" } }`,
		},
		"Slack": {
			ways: ways{
				resource: object{"resource": "$MCP", "authorization_servers": []string{"$MCP"}}, metadataAt: "$MCP/.well-known/oauth-authorization-server",
				metadata:    object{"registration_endpoint": nil, "token_endpoint_auth_methods_supported": []string{"client_secret_post"}},
				refuseToken: secretInBody,
				write: func(p *provider, w http.ResponseWriter, answer object) {
					if answer["error"] != nil {
						p.send(w, answer, object{"ok": false})
						return
					}
					answer["token_type"] = "user"
					p.send(w, object{"ok": true, "authed_user": answer}, nil)
				},
			},
			refused: `oauth = { client_id = "mine", client_secret = "stale" }`, hint: "oauth.client_secret", works: ownClient,
		},
		"Salesforce": {
			ways: ways{
				resource: object{"authorization_servers": []string{"$MCP/platform/mcp"}}, metadataAt: "$MCP/.well-known/oauth-authorization-server/platform/mcp",
				metadata: object{"registration_endpoint": nil}, iss: "$AS",
				write: func(p *provider, w http.ResponseWriter, answer object) {
					if len(p.grants) > 1 { // the first refresh token lasts
						p.refresh, answer["refresh_token"] = "lasting", nil
					} else {
						p.refresh, answer["refresh_token"] = "lasting", "lasting"
					}
					p.send(w, answer, object{"expires_in": nil})
				},
			},
			hint: "oauth.client_id", works: `oauth = { client_id = "mine" }`,
		},
		"GitHub": {
			ways: ways{
				path: "/mcp/", resource: object{"authorization_servers": []string{"$AS/login/oauth"}},
				metadataAt:  "$AS/.well-known/oauth-authorization-server/login/oauth",
				metadata:    object{"issuer": "$AS/login/oauth", "registration_endpoint": nil},
				refuseToken: secretInBody,
				write: func(_ *provider, w http.ResponseWriter, answer object) {
					for name, value := range answer {
						fmt.Fprintf(w, "%s=%v&", name, value)
					}
				},
			},
			hint: "oauth.client_id", works: ownClient,
		},
		"Notion": {ways: ways{
			metadata: object{"token_endpoint_auth_methods_supported": []string{"client_secret_basic", "client_secret_post", "none"}},
			refuseToken: func(_ *provider, r *http.Request) string {
				return errorIf(r.FormValue("client_id") != "" && r.Header.Get("Authorization") != "", "invalid_request")
			},
		}},
		"Linear": {ways: ways{path: "/sse", metadata: object{"code_challenge_methods_supported": []string{"plain", "S256"}}}},
		"Sentry": {ways: ways{
			path: "/mcp?utm_source=plugin",
			refuseLogin: func(p *provider, query url.Values) string {
				return errorIf(query.Get("resource") != p.mcp.URL, "invalid_target")
			},
		}},

		"only localhost can be registered": {ways: ways{refuseClient: func(text string) bool { return strings.Contains(text, "127.0.0.1") }}},
		"the first issuer is gone":         {ways: ways{resource: object{"authorization_servers": []string{"$MCP/gone", "$AS"}}}},
		"a name that is not its endpoints'": {
			ways: ways{metadata: object{"issuer": "$MCP/other"}}, hint: "oauth.issuer", works: `oauth = { issuer = "$MCP/other" }`,
		},
		"an answer under another name": {ways: ways{iss: "$AS/inner"}, hint: "oauth.issuer", works: `oauth = { issuer = "$AS/inner" }`},
		"no metadata at the server":    {ways: ways{noResource: true, refuseClient: func(string) bool { return true }}, hint: "oauth.client_id", works: `oauth = { issuer = "$AS", client_id = "mine" }`},
		"no audience for a registered client": {
			ways: ways{refuseLogin: entra.refuseLogin}, hint: "oauth.params", works: `oauth = { params = { resource = "" } }`,
		},
	}
}

func google() ways {
	return ways{
		resource: object{"authorization_servers": []string{"$AS/"}}, metadata: object{"registration_endpoint": nil}, listsAll: true,
		write: func(p *provider, w http.ResponseWriter, answer object) {
			if p.asked.Get("access_type") != "offline" {
				answer["refresh_token"] = nil
			}
			p.send(w, answer, nil)
		},
	}
}

func TestLoginAtEachProvider(t *testing.T) {
	t.Parallel()
	for name, c := range knownProviders() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, home := newProvider(t, c.ways), harness.NewHome(t)
			if c.hint != "" {
				harness.WantIn(t, login(t, home.Config(p.entry(c.refused))), c.hint, "exit 1")
				harness.WantIn(t, p.history(), "[] after")
			}
			harness.WantIn(t, login(t, home.Config(p.entry(c.works))), "Logged in")
			client := home.Serve()
			for range 3 {
				harness.WantIn(t, client.Call("get_greeting", nil).Text(), "welcome")
				p.expire()
			}
			harness.WantIn(t, p.history(), "[authorization_code refresh_token refresh_token]", "code_challenge_method:[S256]")
		})
	}
}

func TestLoginThatCannotBeRefreshedSaysSo(t *testing.T) {
	t.Parallel()
	p := newProvider(t, google())
	harness.WantIn(t, login(t, harness.NewHome(t).Config(p.entry(ownClient))), "ends in 59m", `access_type = "offline"`, "exit 0")
}

func TestGooglesProfileAsksForARefreshToken(t *testing.T) {
	t.Parallel()
	p := newProvider(t, google())
	entry := p.entry(`oauth = { client_id = "mine", params = { prompt = "" } }` + "\nprofile = 'google'")
	lacks(t, login(t, harness.NewHome(t).Config(entry)), "ends in")
	harness.WantIn(t, p.history(), "[authorization_code]", "access_type:[offline]")
	lacks(t, p.history(), "prompt")
}

func TestSecretStaysWithItsTokenEndpoint(t *testing.T) {
	t.Parallel()
	p, home := newProvider(t, ways{}), harness.NewHome(t)
	harness.WantIn(t, login(t, home.Config(p.entry(ownClient))), "exit 0")
	p.Lock()
	p.metadata = object{"token_endpoint": "$MCP/token"}
	p.Unlock()
	harness.WantIn(t, login(t, home), "--logout", "exit 1")
	harness.WantIn(t, p.history(), "[authorization_code]")
}

func TestParamsCannotWeakenALogin(t *testing.T) {
	t.Parallel()
	p := newProvider(t, ways{})
	harness.WantIn(t, login(t, harness.NewHome(t).Config(p.entry(`oauth.params.code_challenge_method = "plain"`))), "is set by the login itself")
}
