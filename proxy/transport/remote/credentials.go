package remote

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"spine/proxy/transport"
)

// credentials are the part of a request's authorisation that can be renewed.
type credentials struct {
	printed *commandOutput // nil without a headers_command
	token   string
}

func (c credentials) addTo(header http.Header) {
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	if c.printed == nil {
		return
	}
	for name, values := range c.printed.header {
		if header[name] == nil {
			header[name] = values
		}
	}
}

// do sends a request with the current credentials, and again with new ones if
// the server refuses those: a refused request has not run.
func (e *endpoint) do(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	current, err := e.credentials(ctx, nil)
	canRerun, canRenew := e.command != nil, e.tokens != nil
	for err == nil {
		sent, authorised := current, maps.Clone(header)
		sent.addTo(authorised)
		e.lastCredentials.Store(&sent)
		var response *http.Response
		response, err = e.follow(ctx, method, target, authorised, body)
		if err != nil || !wantsAuthorisation(response) {
			return response, err
		}
		response.Body.Close()
		if canRerun {
			canRerun = false
			current, err = e.credentials(ctx, sent.printed)
			if err != nil || !maps.EqualFunc(current.printed.header, sent.printed.header, slices.Equal) {
				continue
			}
		}
		switch {
		case e.hasAuthorization(sent):
			err = fmt.Errorf("%s refuses the configured credentials (HTTP %d)", Origin(e.url), response.StatusCode)
		case !canRenew:
			err = fmt.Errorf("%w (HTTP %d)", transport.ErrLoginNeeded, response.StatusCode)
		default:
			canRenew = false
			current.token, err = e.tokens.Renew(ctx, sent.token, response)
		}
	}
	return nil, err
}

// credentials returns the current ones, with other headers than the refused.
func (e *endpoint) credentials(ctx context.Context, refused *commandOutput) (c credentials, err error) {
	if e.command != nil {
		c.printed, err = e.command.output(ctx, refused)
		if err != nil {
			return c, fmt.Errorf("%w: %w", transport.ErrUnreachable, err)
		}
	}
	if e.tokens != nil && !e.hasAuthorization(c) {
		c.token = e.tokens.Token(ctx)
	}
	return c, nil
}

// hasAuthorization reports whether the entry or its command has taken the place of OAuth.
func (e *endpoint) hasAuthorization(c credentials) bool {
	return e.headers.Get("Authorization") != "" || c.printed != nil && c.printed.header.Get("Authorization") != ""
}

func wantsAuthorisation(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden &&
		strings.Contains(response.Header.Get("Www-Authenticate"), "insufficient_scope")
}
