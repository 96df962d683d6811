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

	"spine/configs"
	"spine/configs/vault"
	"spine/proxy/transport"
	"spine/proxy/transport/remote"
)

// Source supplies one server's access token to a running proxy. It follows the
// vault, so a login, a logout or another proxy's refresh takes effect at once.
type Source struct {
	server configs.Server
	slot   slot
	tokens tokenClient
	learn  func(secret string)
	spawn  func(exchange func())

	mu      sync.Mutex
	grant   grant
	loaded  bool
	version os.FileInfo // of the vault when grant was read; nil if there was none
	stored  string      // the access token that the vault last had
	unsaved bool        // grant has replaced that one, and the vault could not be written
}

// NewSource reads nothing yet. The server's variables are expanded. learn is
// told every secret before it is used, so that it can be masked. spawn runs a
// function in the background, and keeps the process from ending before it has.
func NewSource(server configs.Server, options remote.Options, learn func(secret string), spawn func(func())) *Source {
	tokens := tokenClient{newHTTPClient(options), server.OAuth.PrivateKey}
	return &Source{server: server, slot: slotOf(server), tokens: tokens, learn: learn, spawn: spawn}
}

// Token returns the access token, refreshed if it is about to expire, or "" if
// there is none. Faults are left to Renew: the server may need no token, or
// still take the old one.
func (s *Source) Token(ctx context.Context) string {
	g, _ := s.current(false)
	if !g.due() {
		return g.Access
	}
	if fresh, err := s.replace(ctx, g.Access, s.refresh); err == nil {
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
	case s.server.OAuth.Grant == configs.GrantClient:
		return s.replace(ctx, refused, func(ctx context.Context, g *grant) error {
			if response.StatusCode == http.StatusForbidden && len(g.Wanted) < maxScopes {
				g.Wanted = union(g.Wanted, demand.scopes)
			}
			return s.loginAsClient(ctx, g, &demand)
		})
	case response.StatusCode == http.StatusForbidden:
		return "", errors.Join(fmt.Errorf("%w with more permissions", transport.ErrLoginNeeded), s.want(ctx, demand.scopes))
	case g.Refresh == "":
		return "", transport.ErrLoginNeeded
	}
	return s.replace(ctx, refused, s.refresh)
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
	if s.unsaved && g.Access == s.stored {
		s.version = version
		return s.grant, nil
	}
	s.stored, s.unsaved = g.Access, false                   // a later login or logout counts
	if g.ClientSettings != clientSettings(s.server.OAuth) { // the tokens are another identity's
		g.Access, g.Refresh, g.ClientSettings = "", "", ""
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

// replace has renew replace the stale token, unless somebody else just has. A
// caller may give up, but an exchange that has begun is finished and saved: the
// old refresh token may already be void.
func (s *Source) replace(ctx context.Context, stale string, renew func(context.Context, *grant) error) (string, error) {
	var g grant
	done := make(chan error, 1)
	s.spawn(func() {
		done <- s.slot.locked(ctx, func() (err error) {
			g, err = s.current(true)
			if err != nil || g.Access != stale && g.Access != "" {
				return err
			}
			return renew(context.WithoutCancel(ctx), &g)
		})
	})
	select {
	case err := <-done:
		return g.Access, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (s *Source) refresh(ctx context.Context, g *grant) (err error) {
	switch {
	case g.ClientSettings != "":
		err = s.tokens.requestAsClient(ctx, g, s.server.OAuth)
	case g.Refresh == "":
		return transport.ErrLoginNeeded
	default:
		if settings := s.server.OAuth; g.ClientID == settings.ClientID && settings.ClientSecret != "" {
			g.ClientSecret = settings.ClientSecret // it may have been rotated
		}
		err = s.tokens.request(ctx, g, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}})
	}
	if refused, ok := errors.AsType[*refusal](err); ok && refused.final() && g.Refresh != "" {
		err = fmt.Errorf("%w, since the last one has ended (%w)", transport.ErrLoginNeeded, err)
		if !refused.voidsToken() { // another proxy, or a later try, may get through
			return err
		}
		g.Refresh = ""
	} else if err != nil {
		return fmt.Errorf("%w: refreshing the login: %w", transport.ErrUnreachable, err)
	}
	s.save(*g)
	return err
}

// loginAsClient replaces g with a new client-credentials grant.
func (s *Source) loginAsClient(ctx context.Context, g *grant, demand *challenge) error {
	l, err := prepare(ctx, s.server, s.tokens.http, demand, *g)
	if err == nil {
		err = l.asClient(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w: logging in with client credentials: %w", transport.ErrUnreachable, err)
	}
	*g = l.grant
	s.save(*g)
	return nil
}

// save needs the slot's lock. A grant that cannot be written stays in use, since
// the vault's refresh token may be void, and is written as soon as it can be.
func (s *Source) save(g grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold(g)
	err := s.slot.write(g)
	if err != nil && !s.unsaved {
		slog.Error("a refreshed login could not be saved yet", "error", err)
		go s.saveLater()
	}
	s.unsaved = err != nil
	if err == nil {
		s.stored = g.Access
	}
}

func (s *Source) saveLater() {
	for pause := 100 * time.Millisecond; s.isUnsaved(); pause = min(2*pause, 5*time.Second) {
		time.Sleep(pause)
		_ = s.slot.locked(context.Background(), func() error { // after an error it tries again
			g, err := s.current(true)
			if err == nil && s.isUnsaved() {
				s.save(g)
			}
			return err
		})
	}
}

func (s *Source) isUnsaved() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unsaved
}
