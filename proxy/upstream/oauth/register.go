package oauth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"spine/configs"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

// The ways in which a client proves itself at the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

const registerAdvice = "register spine with it yourself, and set oauth.client_id in the server's entry"

// method returns the first of these that the provider supports; if it lists
// none of them, the first.
func (p provider) method(preferred ...string) string {
	return preferred[max(0, slices.IndexFunc(preferred, func(m string) bool { return slices.Contains(p.AuthMethods, m) }))]
}

// isDocument reports whether the client is named by the URL of its metadata,
// which is good at any provider that reads such documents.
func isDocument(settings configs.OAuth) bool {
	return strings.HasPrefix(settings.ClientID, "https://") && settings.ClientSecret == ""
}

// identify takes the configured client, or registers one with this metadata.
func (l *login) identify(ctx context.Context, metadata wire.Object) error {
	unread := isDocument(l.settings) && !l.TakesDocuments && l.RegisterURL != "" && l.settings.PrivateKey == ""
	if l.settings.ClientID != "" && !unread {
		l.grant.setClient(l.settings.ClientID, l.settings.ClientSecret, l.method(authBasic, authPost, authNone))
		return nil
	}
	if l.RegisterURL == "" {
		return fmt.Errorf("the authorisation server does not register clients on request; %s", registerAdvice)
	}
	metadata["client_name"], metadata["application_type"] = "spine", "native"
	metadata["token_endpoint_auth_method"] = l.method(authNone, authBasic, authPost)
	if len(l.grant.Scopes) > 0 { // some allow a client only the scopes that it registered
		metadata["scope"] = strings.Join(l.grant.Scopes, " ")
	}
	status, body, err := l.http.post(ctx, l.RegisterURL, http.Header{"Content-Type": {transport.TypeJSON}}, string(wire.Marshal(metadata)))
	if err != nil {
		return err
	}
	client := gjson.ParseBytes(body)
	if status/100 != 2 || client.Get("client_id").Str == "" {
		return fmt.Errorf("spine was not registered: %w; %s", &refusal{status: status, code: client.Get("error").Str}, registerAdvice)
	}
	method := cmp.Or(client.Get("token_endpoint_auth_method").Str, l.method(authBasic, authPost, authNone))
	l.grant.setClient(client.Get("client_id").Str, client.Get("client_secret").Str, method)
	if method == authNone {
		l.grant.ClientSecret = ""
	}
	return nil
}

func (g *grant) setClient(id, secret, method string) {
	g.ClientID, g.ClientSecret, g.AuthStyle = id, secret, oauth2.AuthStyleInParams
	if method == authBasic && secret != "" {
		g.AuthStyle = oauth2.AuthStyleInHeader
	}
}
