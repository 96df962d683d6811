package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"spine/proxy/wire"
)

// refusal is a provider's error. Its text leaves the description out, which
// may quote a token.
type refusal struct {
	status            int
	code, description string
}

func (r *refusal) Error() string {
	if r.code == "" {
		return fmt.Sprintf("the authorisation server answered HTTP %d", r.status)
	}
	return fmt.Sprintf("the authorisation server answered %.60q", r.code)
}

// voidsToken reports whether it is about the refresh token itself, and not the client or the network.
func (r *refusal) voidsToken() bool {
	return r.code == "invalid_grant" || strings.Contains(r.code, "refresh_token")
}

// final tells a refusal from a provider with a bad moment.
func (r *refusal) final() bool {
	switch r.code {
	case "", "temporarily_unavailable", "server_error", "internal_error", "service_unavailable", "ratelimited":
		return false
	}
	return r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests
}

func refusalCode(err error) string {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.code
	}
	return ""
}

// tokenClient speaks to a provider as the client of a grant. It reads answers
// itself, since real ones stray further from RFC 6749 than x/oauth2 accepts.
type tokenClient struct {
	http       httpClient
	privateKey string // a file; "" if the client has a secret, or is public
}

// request gets tokens for g. A provider's metadata is often wrong about where
// a secret goes, so a client that is turned away tries the other place.
func (c tokenClient) request(ctx context.Context, g *grant, form url.Values) error {
	if g.Resource != "" {
		form.Set("resource", g.Resource)
	}
	answer, err := c.post(ctx, *g, g.TokenURL, form)
	if refusalCode(err) == "invalid_client" && g.ClientSecret != "" {
		other := *g
		other.AuthStyle = oauth2.AuthStyleInHeader
		if g.AuthStyle == oauth2.AuthStyleInHeader {
			other.AuthStyle = oauth2.AuthStyleInParams
		}
		answer, err = c.post(ctx, other, g.TokenURL, form)
		if refusalCode(err) != "invalid_client" {
			g.AuthStyle = other.AuthStyle
		}
	}
	if err != nil {
		return err
	}
	if user := answer.Get("authed_user"); user.Get("access_token").Str != "" { // Slack's place for a person's token
		answer = user
	}
	if answer.Get("access_token").Str == "" {
		return errors.New("the authorisation server answered without an access token")
	}
	g.Access = answer.Get("access_token").Str
	g.Refresh = cmp.Or(answer.Get("refresh_token").Str, g.Refresh)
	g.Stale = time.Time{}
	if lifetime := seconds(answer.Get("expires_in")); lifetime != 0 {
		// Round drops the monotonic clock, which stands still while a laptop sleeps.
		g.Stale = time.Now().Add(lifetime - min(lifetime/10, time.Minute)).Round(0)
	}
	return nil
}

// seconds reads a number, which some providers write as a string.
func seconds(value gjson.Result) time.Duration {
	return time.Duration(min(value.Int(), 1<<31)) * time.Second
}

// post sends a form with the client's credentials. An error may come under
// status 200, and an answer may be a form itself.
func (c tokenClient) post(ctx context.Context, g grant, address string, form url.Values) (gjson.Result, error) {
	form = maps.Clone(form)
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	if err := c.authenticate(g, header, form); err != nil {
		return gjson.Result{}, err
	}
	status, body, err := c.http.post(ctx, address, header, form.Encode())
	if err != nil {
		return gjson.Result{}, err
	}
	answer := parseAnswer(body)
	if code := answer.Get("error").Str; code != "" || status/100 != 2 {
		return answer, &refusal{status, code, answer.Get("error_description").Str}
	}
	return answer, nil
}

// authenticate uses one method alone: some providers refuse a client_id beside a header.
func (c tokenClient) authenticate(g grant, header http.Header, form url.Values) error {
	if g.AuthStyle == oauth2.AuthStyleInHeader {
		credentials := url.QueryEscape(g.ClientID) + ":" + url.QueryEscape(g.ClientSecret)
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))
		return nil
	}
	form.Set("client_id", g.ClientID)
	if g.ClientSecret != "" {
		form.Set("client_secret", g.ClientSecret)
	}
	if c.privateKey == "" {
		return nil
	}
	assertion, err := signAssertion(c.privateKey, g.ClientID, g.Issuer)
	if err != nil {
		return fmt.Errorf("oauth.private_key: %w", err)
	}
	form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
	form.Set("client_assertion", assertion)
	return nil
}

func parseAnswer(body []byte) gjson.Result {
	if gjson.ValidBytes(body) {
		return gjson.ParseBytes(body)
	}
	form, _ := url.ParseQuery(string(body))
	members := wire.Object{}
	for name := range form {
		members[name] = form.Get(name)
	}
	return gjson.ParseBytes(wire.Marshal(members))
}
