package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"spine/configs"
	"spine/proxy/transport/remote"
	"spine/proxy/wire"
)

// ErrNoLogin says that a server lets anyone in, and offers no login.
var ErrNoLogin = errors.New("the server does not ask for a login")

// Person is whoever logs in.
type Person struct {
	// Visit asks them to open an http or https address. It does not block.
	Visit func(address string)
	// Pasted gives the address that their browser ended at, for when it runs
	// on another machine. It may be nil.
	Pasted <-chan string
}

// Login runs the browser flow for a server, whose variables are expanded, and
// saves the tokens. It waits for the person until ctx ends.
func Login(ctx context.Context, server configs.Server, person Person) error {
	protected, issuer, scopes, err := survey(ctx, server)
	if err != nil {
		return err
	}
	place := slotOf(server)
	last, err := place.read()
	if err != nil {
		return err
	}
	if id := server.OAuth.ClientID; id != "" && id == last.ClientID && last.Issuer != issuer.Issuer {
		return fmt.Errorf("the configured client belongs to %q, but the server now names %.200q; if that is right, log out first", last.Issuer, issuer.Issuer)
	}
	if len(last.Wanted) > 0 {
		scopes = union(scopes, last.Scopes, last.Wanted)
	}
	back, err := listenForCallback(server.OAuth.CallbackPort, rand.Text())
	if err != nil {
		return err
	}
	defer back.close()
	g := grant{Issuer: issuer.Issuer, TokenURL: issuer.TokenURL, Resource: protected.Resource, Scopes: scopes, Wanted: last.Wanted}
	if err := g.identify(ctx, issuer, server.OAuth, back.url); err != nil {
		return err
	}
	if err := g.authorise(ctx, issuer, back, person); err != nil {
		return err
	}
	return place.locked(ctx, func() error { return place.write(g) })
}

// survey finds where to log in, and the scopes to ask for.
func survey(ctx context.Context, server configs.Server) (protected resource, issuer authority, scopes []string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the server has not answered within a minute"))
	defer cancel()
	demand, err := provoke(ctx, server)
	if err != nil {
		return protected, issuer, nil, err
	}
	address, err := url.Parse(server.URL)
	if err != nil {
		return protected, issuer, nil, errors.Unwrap(err)
	}
	d := discovery{address}
	if _, err := d.check(remote.Origin(address)); err != nil {
		return protected, issuer, nil, err
	}
	protected, issuer, err = d.discover(ctx, demand)
	switch {
	case len(server.OAuth.Scopes) > 0:
		return protected, issuer, server.OAuth.Scopes, err
	case demand != nil && len(demand.scopes) > 0:
		scopes = demand.scopes
	default:
		scopes = protected.Scopes
	}
	if len(scopes) > 0 && slices.Contains(issuer.Scopes, "offline_access") { // or some give no refresh token
		scopes = union(scopes, []string{"offline_access"})
	}
	return protected, issuer, scopes, err
}

// The ways in which a client proves itself at the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// method returns the first of these that the server supports; if it lists
// none of them, the first.
func (a authority) method(preferred ...string) string {
	return preferred[max(0, slices.IndexFunc(preferred, func(m string) bool { return slices.Contains(a.AuthMethods, m) }))]
}

// identify takes the configured client, or registers one.
func (g *grant) identify(ctx context.Context, issuer authority, configured configs.OAuth, redirect string) error {
	client := struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		Method string `json:"token_endpoint_auth_method"`
		Error  string `json:"error"`
	}{ID: configured.ClientID, Secret: configured.ClientSecret}
	const advice = "register spine with it yourself, and set oauth.client_id in the server's entry"
	if client.ID == "" {
		if issuer.RegisterURL == "" {
			return errors.New("the authorisation server does not register clients on request; " + advice)
		}
		status, err := fetch(ctx, directClient(), http.MethodPost, issuer.RegisterURL, bytes.NewReader(wire.Marshal(wire.Object{
			"client_name": "spine", "application_type": "native", "redirect_uris": []string{redirect},
			"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"},
			"token_endpoint_auth_method": issuer.method(authNone, authBasic, authPost),
		})), &client)
		if status == 0 {
			return err
		}
		if status/100 != 2 || client.ID == "" {
			return fmt.Errorf("the authorisation server did not register spine (HTTP %d, %.60q); %s", status, cmp.Or(client.Error, "no reason"), advice)
		}
	}
	g.ClientID, g.ClientSecret, g.AuthStyle = client.ID, client.Secret, oauth2.AuthStyleInParams
	switch method := cmp.Or(client.Method, issuer.method(authBasic, authPost, authNone)); {
	case method == authNone:
		g.ClientSecret = ""
	case method == authBasic && client.Secret != "":
		g.AuthStyle = oauth2.AuthStyleInHeader
	}
	return nil
}

// authorise sends the person to the issuer, and trades their code for tokens.
func (g *grant) authorise(ctx context.Context, issuer authority, back *callback, person Person) error {
	flow := oauth2.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, RedirectURL: back.url, Scopes: g.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: issuer.AuthURL, TokenURL: issuer.TokenURL, AuthStyle: g.AuthStyle},
	}
	verifier, resource := oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", g.Resource)
	person.Visit(flow.AuthCodeURL(back.state, oauth2.S256ChallengeOption(verifier), resource))
	answer, err := back.wait(ctx, person.Pasted)
	switch {
	case err != nil:
		return err
	case (answer.Has("iss") || issuer.SendsIssuer) && answer.Get("iss") != issuer.Issuer:
		return fmt.Errorf("the answer names the issuer %.200q, not %.200q", answer.Get("iss"), issuer.Issuer)
	case answer.Get("code") == "":
		return fmt.Errorf("the login was refused: %.60q %.200q", answer.Get("error"), answer.Get("error_description"))
	}
	token, err := flow.Exchange(withClient(ctx), answer.Get("code"), oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return describe(err)
	}
	g.take(token)
	return nil
}
