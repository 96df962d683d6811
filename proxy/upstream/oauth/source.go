package oauth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"spine/configs"
	"spine/configs/vault"
	"spine/proxy/transport"
)

// Source supplies one server's access token to a running proxy. It follows the
// vault, so a login, a logout or another proxy's refresh takes effect at once.
type Source struct {
	slot  slot
	learn func(secret string)

	mu      sync.Mutex
	grant   grant
	loaded  bool
	version os.FileInfo // of the vault when grant was read; nil if there was none
}

// NewSource reads nothing yet. The server's variables are expanded. learn is
// told every secret before it is used, so that it can be masked.
func NewSource(server configs.Server, learn func(secret string)) *Source {
	return &Source{slot: slotOf(server), learn: learn}
}

// Token returns the access token, refreshed if it is about to expire, or "" if
// there is none. Faults are left to Renew: the server may need no token, or
// still take the old one.
func (s *Source) Token(ctx context.Context) string {
	g, _ := s.current(false)
	if !g.due() {
		return g.Access
	}
	if fresh, err := s.refresh(ctx, g.Access); err == nil {
		return fresh
	}
	return g.Access
}

// Renew returns a token in place of one that the server has refused.
func (s *Source) Renew(ctx context.Context, refused string, response *http.Response) (string, error) {
	g, err := s.current(true)
	switch demand := parseChallenge(response.Header); {
	case err != nil:
		return "", err
	case g.Access != "" && g.Access != refused:
		return g.Access, nil
	case response.StatusCode == http.StatusForbidden:
		return "", errors.Join(fmt.Errorf("%w with more permissions", transport.ErrLoginNeeded), s.want(ctx, demand.scopes))
	case g.Refresh == "":
		return "", transport.ErrLoginNeeded
	}
	return s.refresh(ctx, refused)
}

// current reads the vault if told to, or if its file has changed.
func (s *Source) current(reread bool) (grant, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	version, _ := os.Stat(vault.File())
	if s.loaded && !reread && sameVersion(version, s.version) {
		return s.grant, nil
	}
	g, err := s.slot.read()
	if err != nil {
		return grant{}, err
	}
	s.hold(g)
	s.loaded, s.version = true, version
	return g, nil
}

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// hold tells of the lasting secrets again too, since a masker forgets its oldest.
func (s *Source) hold(g grant) {
	for _, secret := range []string{g.Access, g.Refresh, g.ClientSecret} {
		if secret != "" {
			s.learn(secret)
		}
	}
	s.grant = g
}

// want notes scopes for the next login to ask for.
func (s *Source) want(ctx context.Context, scopes []string) error {
	return s.slot.locked(ctx, func() error {
		g, err := s.slot.read()
		if wanted := union(g.Wanted, scopes); err == nil && len(wanted) > len(g.Wanted) && len(wanted) <= maxScopes {
			g.Wanted = wanted
			return s.slot.write(g)
		}
		return err
	})
}

// refresh replaces the stale token, unless somebody else just has. A caller
// may give up, but an exchange that has begun is finished and saved: the old
// refresh token may already be void.
func (s *Source) refresh(ctx context.Context, stale string) (string, error) {
	var g grant
	done := make(chan error, 1)
	go func() {
		done <- s.slot.locked(ctx, func() (err error) {
			g, err = s.current(true)
			switch {
			case err != nil || g.Access != stale && g.Access != "":
				return err
			case g.Refresh == "":
				return transport.ErrLoginNeeded
			}
			return s.exchange(context.WithoutCancel(ctx), &g)
		})
	}()
	select {
	case err := <-done:
		return g.Access, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (s *Source) exchange(ctx context.Context, g *grant) error {
	// Of x/oauth2's flows, only this one can send a resource with a refresh token.
	flow := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}, "resource": {g.Resource}},
	}
	token, err := flow.Token(withClient(ctx))
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		g.take(token)
	case refused && isFinal(refusal):
		g.Refresh = ""
		err = fmt.Errorf("%w, since the last one has ended (%w)", transport.ErrLoginNeeded, describe(err))
	default:
		return fmt.Errorf("%w: refreshing the login: %w", transport.ErrUnreachable, describe(err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold(*g)
	if err := s.slot.write(*g); err != nil {
		slog.Error("a refreshed login could not be saved", "error", err)
	}
	return err
}

// isFinal tells a refresh token that is void from a server with a bad moment.
func isFinal(refusal *oauth2.RetrieveError) bool {
	status := refusal.Response.StatusCode
	return refusal.ErrorCode != "" && refusal.ErrorCode != "temporarily_unavailable" && refusal.ErrorCode != "server_error" &&
		status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// describe leaves out the body of a token endpoint's error, which may quote a token.
func describe(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !ok:
		return err
	case refusal.ErrorCode == "":
		return fmt.Errorf("the token endpoint answered HTTP %d", refusal.Response.StatusCode)
	}
	return fmt.Errorf("the token endpoint answered %.60q", refusal.ErrorCode)
}

// directClient follows no redirect: what it posts is for one address alone.
func directClient() *http.Client {
	return &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, directClient())
}
