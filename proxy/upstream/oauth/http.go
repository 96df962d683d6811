package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"spine/proxy/transport"
	"spine/proxy/transport/remote"
)

const maxDocument = 1 << 20

// httpClient makes the requests of a login, with the entry's TLS settings and
// none of its headers or cookies.
type httpClient struct{ transport http.RoundTripper }

func newHTTPClient(options remote.Options) httpClient {
	t := options.Transport()
	t.DisableKeepAlives = true // requests are rare, and nobody closes it
	return httpClient{t}
}

// getJSON follows the redirects that check accepts, and decodes as much of the
// answer as fits into document.
func (c httpClient) getJSON(ctx context.Context, address string, check func(string) error, document any) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	status, body, err := c.send(request, func(next *http.Request, past []*http.Request) error {
		if len(past) > 5 {
			return http.ErrUseLastResponse
		}
		return check(next.URL.String())
	})
	_ = json.Unmarshal(body, document) // one odd member does not spoil the others
	return status, err
}

// post follows no redirect: what it sends is for one address alone.
func (c httpClient) post(ctx context.Context, address string, header http.Header, body string) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = header
	return c.send(request, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
}

func (c httpClient) send(request *http.Request, redirect func(*http.Request, []*http.Request) error) (status int, body []byte, err error) {
	request.Header.Set("Accept", transport.TypeJSON)
	request.Header.Set("User-Agent", "spine")
	client := http.Client{Transport: c.transport, Timeout: 30 * time.Second, CheckRedirect: redirect}
	response, err := client.Do(request)
	if err != nil { // its text has the path, which may be a credential
		return 0, nil, fmt.Errorf("asking %s about the login: %w", remote.Origin(request.URL), remote.WithTLSAdvice(errors.Unwrap(err)))
	}
	defer response.Body.Close()
	body, _ = transport.ReadBody(response.Body, response.ContentLength, maxDocument) // the status may be enough
	return response.StatusCode, body, nil
}
