package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"spine/proxy/transport"
	"spine/proxy/transport/auth"
	"spine/proxy/transport/remote"
)

const maxDocument = 1 << 20

var errNoDocument = errors.New("no such document")

// resource is a server's protected-resource metadata (RFC 9728).
type resource struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// authority is an authorisation server's metadata (RFC 8414).
type authority struct {
	Issuer      string   `json:"issuer"`
	AuthURL     string   `json:"authorization_endpoint"`
	TokenURL    string   `json:"token_endpoint"`
	RegisterURL string   `json:"registration_endpoint"`
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods []string `json:"code_challenge_methods_supported"`
	SendsIssuer bool     `json:"authorization_response_iss_parameter_supported"`
}

// discovery finds out where the users of one MCP server log in.
type discovery struct{ server *url.URL }

// discover takes the server's challenge, or nil if it made none.
func (d discovery) discover(ctx context.Context, demand *challenge) (resource, authority, error) {
	origin := remote.Origin(d.server)
	path := strings.TrimSuffix(d.server.EscapedPath(), "/")
	places := []string{origin + "/.well-known/oauth-protected-resource" + path, origin + "/.well-known/oauth-protected-resource"}
	if demand != nil && demand.metadataURL != "" {
		places = slices.Insert(places, 0, demand.metadataURL)
	}
	protected, err := fetchFirst[resource](ctx, d, places)
	switch {
	case errors.Is(err, errNoDocument) && demand == nil:
		return protected, authority{}, ErrNoLogin
	case errors.Is(err, errNoDocument):
		issuer, err := d.ownAuthority(ctx)
		return resource{Resource: origin + path}, issuer, err
	case err != nil:
		return protected, authority{}, err
	case !d.covers(protected.Resource):
		return protected, authority{}, fmt.Errorf("the server's metadata is for another resource, %.200q", protected.Resource)
	case len(protected.Issuers) == 0:
		return protected, authority{}, errors.New("the server's metadata names no authorisation server")
	}
	named := protected.Issuers[0]
	issuer, err := d.authority(ctx, named)
	if errors.Is(err, errNoDocument) {
		err = fmt.Errorf("the authorisation server %.200q publishes no metadata", named)
	} else if err == nil && strings.TrimSuffix(issuer.Issuer, "/") != strings.TrimSuffix(named, "/") {
		err = fmt.Errorf("the authorisation server %.200q calls itself %.200q", named, issuer.Issuer)
	}
	return protected, issuer, err
}

// covers reports whether a resource is the server, or a path above it.
func (d discovery) covers(resource string) bool {
	address, err := url.Parse(resource)
	return err == nil && remote.Origin(address) == remote.Origin(d.server) &&
		strings.HasPrefix(d.server.Path+"/", strings.TrimSuffix(address.Path, "/")+"/")
}

// ownAuthority follows revision 2025-03-26, in which a server with no
// resource metadata is its own authorisation server.
func (d discovery) ownAuthority(ctx context.Context) (authority, error) {
	origin := remote.Origin(d.server)
	issuer, err := d.authority(ctx, origin)
	if errors.Is(err, errNoDocument) {
		return authority{Issuer: origin, AuthURL: origin + "/authorize", TokenURL: origin + "/token", RegisterURL: origin + "/register"}, nil
	}
	if err == nil && !strings.HasPrefix(issuer.Issuer+"/", origin+"/") {
		issuer.Issuer = origin // it cannot vouch for another's name
	}
	return issuer, err
}

func (d discovery) authority(ctx context.Context, issuer string) (authority, error) {
	address, err := d.check(issuer)
	if err != nil {
		return authority{}, err
	}
	origin, path := remote.Origin(address), strings.TrimSuffix(address.EscapedPath(), "/")
	found, err := fetchFirst[authority](ctx, d, []string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	})
	if err != nil {
		return found, err
	}
	if !slices.Contains(found.PKCEMethods, "S256") {
		return found, errors.New("the authorisation server does not offer PKCE with S256, which MCP requires")
	}
	endpoints := []string{found.AuthURL, found.TokenURL}
	if found.RegisterURL != "" {
		endpoints = append(endpoints, found.RegisterURL)
	}
	for _, endpoint := range endpoints {
		if _, err := d.check(endpoint); err != nil {
			return found, err
		}
	}
	return found, nil
}

// check accepts an address for a step of the login: HTTPS, or HTTP that stays
// on this machine. A server elsewhere may not point at this machine.
func (d discovery) check(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && (address.Scheme != "http" || !auth.IsLoopback(address.Hostname())) {
		return nil, fmt.Errorf("a login needs https, or http on loopback, which %.200q is not", text)
	}
	if auth.IsLoopback(address.Hostname()) && !auth.IsLoopback(d.server.Hostname()) {
		return nil, fmt.Errorf("a server on another machine sends the login to %.200q, on this one", text)
	}
	return address, nil
}

// fetchFirst returns the first of these places that holds JSON.
func fetchFirst[T any](ctx context.Context, d discovery, places []string) (none T, err error) {
	client := directClient()
	client.CheckRedirect = func(next *http.Request, past []*http.Request) error {
		if len(past) > 5 {
			return http.ErrUseLastResponse
		}
		_, err := d.check(next.URL.String())
		return err
	}
	for _, place := range slices.Compact(places) {
		if _, err := d.check(place); err != nil {
			return none, err
		}
		var document T
		status, err := fetch(ctx, client, http.MethodGet, place, nil, &document)
		switch {
		case status == http.StatusOK && err == nil:
			return document, nil
		case status == 0:
			return none, err
		case status >= http.StatusInternalServerError:
			return none, fmt.Errorf("the login's metadata is not available (HTTP %d)", status)
		}
	}
	return none, errNoDocument
}

// fetch decodes a JSON answer. The status is 0 if none came.
func fetch(ctx context.Context, client *http.Client, method, address string, body io.Reader, into any) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Accept", transport.TypeJSON)
	if body != nil {
		request.Header.Set("Content-Type", transport.TypeJSON)
	}
	response, err := client.Do(request)
	if err != nil { // its text has the path, which may be a credential
		return 0, fmt.Errorf("asking %s about the login: %w", remote.Origin(request.URL), errors.Unwrap(err))
	}
	defer response.Body.Close()
	text, err := transport.ReadBody(response.Body, response.ContentLength, maxDocument)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	return response.StatusCode, err
}
