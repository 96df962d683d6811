package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/transport/auth"
	"spine/proxy/transport/remote"
)

var errNoDocument = errors.New("publishes no metadata")

// resourceMetadata is what an MCP server says of its login (RFC 9728).
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

func (r resourceMetadata) usable() bool { return r.Resource != "" || len(r.Issuers) > 0 }

// provider is an authorisation server's metadata (RFC 8414).
type provider struct {
	Issuer         string   `json:"issuer"`
	AuthURL        string   `json:"authorization_endpoint"`
	TokenURL       string   `json:"token_endpoint"`
	RegisterURL    string   `json:"registration_endpoint"`
	DeviceURL      string   `json:"device_authorization_endpoint"`
	Scopes         []string `json:"scopes_supported"`
	AuthMethods    []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods    []string `json:"code_challenge_methods_supported"`
	SendsIssuer    bool     `json:"authorization_response_iss_parameter_supported"`
	TakesDocuments bool     `json:"client_id_metadata_document_supported"`

	foundAs string // the name under which it was looked up
}

func (p provider) usable() bool { return p.TokenURL != "" }

// consistent reports whether the name that p goes by can be believed. Many
// providers give another than the one asked for. That is harmless while codes
// and secrets go to the origin of that name, which the MCP server could as
// well have given itself.
func (p provider) consistent() bool {
	return sameIssuer(p.Issuer, p.foundAs) || sameOrigin(p.Issuer, p.TokenURL)
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func sameOrigin(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, secondErr := url.Parse(b)
	return firstErr == nil && secondErr == nil && remote.Origin(first) == remote.Origin(second)
}

// discovery finds out where the users of one MCP server log in.
type discovery struct {
	server   *url.URL
	settings configs.OAuth
	http     httpClient
}

// plan is where to log in, and what to ask for.
type plan struct {
	provider
	resource string // "" leaves the parameter out
	scopes   []string
}

// discover takes the server's challenge, or nil if it made none.
func (d discovery) discover(ctx context.Context, demand *challenge) (p plan, err error) {
	if err := d.check(remote.Origin(d.server)); err != nil {
		return p, err
	}
	protected, err := d.resourceMetadata(ctx, demand)
	switch missing := errors.Is(err, errNoDocument); {
	case missing && demand == nil && d.settings.Issuer == "" && d.settings.ClientID == "":
		return p, ErrNoLogin
	case !missing && err != nil:
		return p, err
	}
	p.resource, err = d.resource(protected.Resource)
	if err != nil {
		return p, err
	}
	p.provider, err = d.provider(ctx, protected.Issuers)
	if err != nil {
		return p, err
	}
	p.scopes = d.scopes(demand, protected, p.provider)
	return p, nil
}

func (d discovery) resourceMetadata(ctx context.Context, demand *challenge) (resourceMetadata, error) {
	root := remote.Origin(d.server) + "/.well-known/oauth-protected-resource"
	places := []string{root + strings.TrimSuffix(d.server.EscapedPath(), "/"), root}
	if demand != nil && demand.metadataURL != "" {
		places = slices.Insert(places, 0, demand.metadataURL)
	}
	return fetchFirst[resourceMetadata](ctx, d, places)
}

// resource chooses the audience of the token. One of another origin is for the
// user to allow: the server would get a token that opens something else.
func (d discovery) resource(declared string) (string, error) {
	own := remote.Origin(d.server) + strings.TrimSuffix(d.server.EscapedPath(), "/")
	configured, isConfigured := d.settings.Params["resource"]
	switch {
	case isConfigured:
		return configured, nil
	case d.covers(declared):
		return declared, nil
	case declared == "" || sameOrigin(declared, own):
		return own, nil
	}
	return "", fmt.Errorf("the server's metadata is for another resource, %.200q; if it may have tokens for that, "+
		"set oauth.params = { resource = %.200[1]q } in its entry", declared)
}

// covers reports whether a resource is the server, or a path above it.
func (d discovery) covers(resource string) bool {
	address, err := url.Parse(resource)
	return err == nil && remote.Origin(address) == remote.Origin(d.server) &&
		strings.HasPrefix(d.server.Path+"/", strings.TrimSuffix(address.Path, "/")+"/")
}

func (d discovery) scopes(demand *challenge, protected resourceMetadata, p provider) []string {
	if len(d.settings.Scopes) > 0 {
		return d.settings.Scopes
	}
	scopes := protected.Scopes
	if demand != nil && len(demand.scopes) > 0 {
		scopes = demand.scopes
	}
	if len(scopes) > 0 && slices.Contains(p.Scopes, "offline_access") && d.settings.Grant != configs.GrantClient {
		return union(scopes, []string{"offline_access"}) // or some give no refresh token
	}
	return scopes
}

// provider chooses between the server's authorisation servers and oauth.issuer.
func (d discovery) provider(ctx context.Context, issuers []string) (provider, error) {
	named, err := d.namedProvider(ctx, issuers)
	wanted := d.settings.Issuer
	switch {
	case wanted == "" && err != nil:
		return named, err
	case wanted == "" && !named.consistent() && len(issuers) == 0:
		named.Issuer = named.foundAs // a server that is its own issuer cannot vouch for another's name
		return named, nil
	case wanted == "" && !named.consistent():
		return named, fmt.Errorf("the authorisation server %.200q calls itself %.200q, and wants codes sent to %.200q; "+
			"if that is right, set oauth.issuer = %.200[2]q in the server's entry", named.foundAs, named.Issuer, named.TokenURL)
	case wanted == "":
		return named, nil
	}
	claimed := err == nil && sameIssuer(named.Issuer, wanted)
	if claimed && named.consistent() {
		return named, nil
	}
	own, ownErr := d.providerAt(ctx, wanted)
	if ownErr != nil && (claimed || err == nil && sameOrigin(named.TokenURL, wanted)) {
		return named, nil
	}
	return own, ownErr
}

// namedProvider returns the first issuer that publishes metadata. A server that
// names none is its own, with the endpoints of revision 2025-03-26 by default.
func (d discovery) namedProvider(ctx context.Context, issuers []string) (p provider, err error) {
	origin := remote.Origin(d.server)
	if len(issuers) == 0 {
		issuers = []string{origin}
	}
	for _, issuer := range issuers[:min(len(issuers), 8)] {
		p, err = d.providerAt(ctx, issuer)
		switch {
		case err == nil:
			return p, nil
		case errors.Is(err, errNoDocument) && sameIssuer(issuer, origin):
			return provider{Issuer: origin, foundAs: origin, AuthURL: origin + "/authorize", TokenURL: origin + "/token", RegisterURL: origin + "/register"}, nil
		}
	}
	if errors.Is(err, errNoDocument) {
		err = fmt.Errorf("%w; set oauth.issuer in the server's entry to one that does", err)
	}
	return p, err
}

func (d discovery) providerAt(ctx context.Context, issuer string) (provider, error) {
	address, err := url.Parse(issuer)
	if err != nil {
		return provider{}, fmt.Errorf("the authorisation server %.200q is no URL", issuer)
	}
	origin, path := remote.Origin(address), strings.TrimSuffix(address.EscapedPath(), "/")
	p, err := fetchFirst[provider](ctx, d, []string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
		origin + path + "/.well-known/oauth-authorization-server",
		origin + "/.well-known/oauth-authorization-server",
	})
	if errors.Is(err, errNoDocument) {
		return p, fmt.Errorf("the authorisation server %.200q %w", issuer, err)
	}
	p.foundAs, p.Issuer = issuer, cmp.Or(p.Issuer, issuer)
	for _, endpoint := range []string{p.AuthURL, p.TokenURL, p.RegisterURL, p.DeviceURL} {
		if err == nil && endpoint != "" {
			err = d.check(endpoint)
		}
	}
	return p, err
}

// check accepts an address for a step of the login: HTTPS, or HTTP that stays
// on this machine. A server elsewhere may not point at this machine.
func (d discovery) check(text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && (address.Scheme != "http" || !auth.IsLoopback(address.Hostname())) {
		return fmt.Errorf("a login needs https, or http on loopback, which %.200q is not", text)
	}
	if auth.IsLoopback(address.Hostname()) && !auth.IsLoopback(d.server.Hostname()) && !sameOrigin(text, d.settings.Issuer) {
		return fmt.Errorf("a server on another machine sends the login to %.200q, on this one; if that is right, set oauth.issuer to it", text)
	}
	return nil
}

// fetchFirst returns the first usable document at these places.
func fetchFirst[T interface{ usable() bool }](ctx context.Context, d discovery, places []string) (none T, err error) {
	failure := errNoDocument
	for i, place := range places {
		if slices.Contains(places[:i], place) {
			continue
		}
		if err := d.check(place); err != nil {
			return none, err
		}
		var document T
		status, err := d.http.getJSON(ctx, place, d.check, &document)
		switch {
		case err != nil:
			return none, err
		case status == http.StatusOK && document.usable():
			return document, nil
		case status >= http.StatusInternalServerError:
			failure = fmt.Errorf("the login's metadata is not available (HTTP %d)", status)
		}
	}
	return none, failure
}
