package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/transport/remote"
)

// ErrNoLogin says that a server lets anyone in, and offers no login.
var ErrNoLogin = errors.New("the server does not ask for a login")

// Person is whoever logs in. No function blocks.
type Person struct {
	// Visit asks them to open an http or https address, which ends at redirect.
	Visit func(address, redirect string)
	// Enter asks them to open an address on any device, and enter a code there.
	Enter func(address, code string)
	// Tell gives them a sentence of advice.
	Tell func(advice string)
	// Pasted gives the address that their browser ended at, for when it runs
	// on another machine. It may be nil.
	Pasted <-chan string
}

// login is one attempt to get a grant.
type login struct {
	discovery
	provider
	tokens tokenClient
	grant  grant
}

// Login gets tokens for a server, whose variables are expanded, by the grant
// that its entry names, and saves them. It waits for the person until ctx ends.
func Login(ctx context.Context, server configs.Server, person Person) error {
	options, err := remote.OptionsFor(server, func(string) {})
	if err != nil {
		return err
	}
	slot := slotOf(server)
	last, err := slot.read()
	if err != nil {
		return err
	}
	l, err := probeAndPrepare(ctx, server, options, last)
	if err != nil {
		return err
	}
	switch grant := server.OAuth.Grant; {
	case grant == configs.GrantClient:
		err = l.asClient(ctx)
	case grant == configs.GrantDevice, grant == "" && l.AuthURL == "" && l.DeviceURL != "":
		err = l.byDevice(ctx, person)
	default:
		err = l.byBrowser(ctx, person)
	}
	if err != nil {
		return err
	}
	if g := l.grant; !g.renewable() && !g.Stale.IsZero() {
		person.Tell(fmt.Sprintf("This login ends in %v, since no refresh token came with it. Some providers give one for the scope "+
			`offline_access, and Google for oauth.params = { access_type = "offline", prompt = "consent" }.`, time.Until(g.Stale).Round(time.Minute)))
	}
	return slot.locked(ctx, func() error { return slot.write(l.grant) })
}

func probeAndPrepare(ctx context.Context, server configs.Server, options remote.Options, last grant) (*login, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the server has not answered within a minute"))
	defer cancel()
	demand, err := probe(ctx, options)
	if err != nil {
		return nil, err
	}
	return prepare(ctx, server, newHTTPClient(options), demand, last)
}

// prepare finds where to log in, and what to ask for.
func prepare(ctx context.Context, server configs.Server, client httpClient, demand *challenge, last grant) (*login, error) {
	address, err := url.Parse(strings.TrimSpace(server.URL))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	d := discovery{address, server.OAuth, client}
	p, err := d.discover(ctx, demand)
	if err != nil {
		return nil, err
	}
	sameClient := last.ClientID != "" && last.ClientID == server.OAuth.ClientID && !isDocument(server.OAuth)
	moved := last.Issuer != p.Issuer || !sameOrigin(last.TokenURL, p.TokenURL)
	if sameClient && moved && !sameOrigin(server.OAuth.Issuer, p.TokenURL) {
		return nil, fmt.Errorf("the configured client belongs to %q, but the server now names %.200q, at %.200q; "+
			"if that is right, run `spine login %s --logout` first", last.Issuer, p.Issuer, p.TokenURL, server.Name)
	}
	if len(last.Wanted) > 0 {
		p.scopes = union(p.scopes, last.Scopes, last.Wanted)
	}
	return &login{
		discovery: d, provider: p.provider, tokens: tokenClient{client, server.OAuth.PrivateKey},
		grant: grant{Issuer: p.Issuer, TokenURL: p.TokenURL, Resource: p.resource, Scopes: p.scopes, Wanted: last.Wanted},
	}, nil
}

// requestParams returns what the first request of any grant asks for.
func requestParams(g grant, settings configs.OAuth) url.Values {
	params := url.Values{}
	set := func(name, value string) {
		params.Del(name)
		if value != "" {
			params.Set(name, value)
		}
	}
	set("scope", strings.Join(g.Scopes, " "))
	for name, value := range settings.Params {
		set(name, value)
	}
	set("resource", g.Resource)
	return params
}

// asClient runs the client-credentials grant, in which no person takes part.
func (l *login) asClient(ctx context.Context) error {
	l.grant.setClient(l.settings.ClientID, l.settings.ClientSecret, l.method(authBasic, authPost))
	l.grant.ClientSettings = clientSettings(l.settings)
	return l.withResource(func() error { return l.tokens.requestAsClient(ctx, &l.grant, l.settings) })
}

func (c tokenClient) requestAsClient(ctx context.Context, g *grant, settings configs.OAuth) error {
	form := requestParams(*g, settings)
	form.Set("grant_type", configs.GrantClient)
	return c.request(ctx, g, form)
}

// clientSettings digests the settings of a client-credentials grant, and is "" for any other.
func clientSettings(settings configs.OAuth) string {
	if settings.Grant != configs.GrantClient {
		return ""
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", settings)))
}

// withResource repeats an attempt while the provider refuses its resource: with
// the server's origin, and then with none. A token for no audience may open more
// than this server, so that is only for a client that the user registered for it.
func (l *login) withResource(attempt func() error) error {
	var others []string
	if _, configured := l.settings.Params["resource"]; !configured {
		if origin := remote.Origin(l.server); origin != l.grant.Resource {
			others = append(others, origin)
		}
		if l.grant.ClientID == l.settings.ClientID && !isDocument(l.settings) {
			others = append(others, "")
		}
	}
	err := attempt()
	for ; refusesResource(err) && len(others) > 0; others = others[1:] {
		l.grant.Resource = others[0]
		err = attempt()
	}
	if refusesResource(err) {
		return fmt.Errorf(`%w; oauth.params = { resource = "…" } in the server's entry names another resource, and "" leaves it out`, err)
	}
	if refusalCode(err) == "invalid_scope" {
		return fmt.Errorf("%w; spine asked for %.300q, which oauth.scopes in the server's entry replaces", err, strings.Join(l.grant.Scopes, " "))
	}
	if refusalCode(err) == "invalid_client" {
		return fmt.Errorf("%w; check oauth.client_id and oauth.client_secret in the server's entry", err)
	}
	return err
}

func refusesResource(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && (refused.code == "invalid_target" || refused.code == "invalid_resource" ||
		refused.code == "invalid_request" && strings.Contains(strings.ToLower(refused.description), "resource"))
}
