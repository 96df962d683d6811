// Package oauth logs in to remote MCP servers and keeps their tokens fresh.
//
// Tokens live in the vault, which every spine of the user shares. Whoever
// changes a server's entry holds its lock across processes and reads it again
// first, so a refresh token that rotates is spent once. A Source is safe for
// concurrent use.
package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"spine/configs"
	"spine/configs/vault"
)

// grant is what the vault holds for one server. The client and the tokens are
// stored with the issuer that gave them, and go to no other.
type grant struct {
	Issuer       string           `json:"issuer,omitempty"`
	TokenURL     string           `json:"token_url,omitempty"`
	Resource     string           `json:"resource,omitempty"`
	ClientID     string           `json:"client_id,omitempty"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style,omitempty"`
	// ClientSettings is set for the client-credentials grant, whose token
	// holds only while the entry's settings have this digest.
	ClientSettings string `json:"client_settings,omitempty"`

	Scopes []string `json:"scopes,omitempty"` // asked for at the login
	Wanted []string `json:"wanted,omitempty"` // asked for by the server since

	Access  string    `json:"access_token,omitempty"`
	Refresh string    `json:"refresh_token,omitempty"`
	Stale   time.Time `json:"stale,omitzero"` // when to refresh; zero if unknown
}

func (g *grant) renewable() bool { return g.Refresh != "" || g.ClientSettings != "" }

func (g *grant) due() bool { return g.renewable() && !g.Stale.IsZero() && time.Now().After(g.Stale) }

// slot is a server's name in the vault. It covers the url, so a token is never
// sent to another address that the entry is given later.
type slot string

func slotOf(server configs.Server) slot {
	return slot(fmt.Sprintf("oauth:%s:%.12x", server.Name, sha256.Sum256([]byte(server.URL))))
}

// read returns the zero grant if there is none.
func (s slot) read() (g grant, err error) {
	text, err := vault.Get(string(s))
	if errors.Is(err, vault.ErrNotFound) {
		return g, nil
	} else if err != nil {
		return g, err
	}
	if json.Unmarshal([]byte(text), &g) != nil {
		return grant{}, nil // a new login replaces it
	}
	return g, nil
}

func (s slot) write(g grant) error {
	text, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return vault.Set(string(s), string(text))
}

// locked runs change while no other process or goroutine changes the slot.
func (s slot) locked(ctx context.Context, change func() error) error {
	folder := filepath.Join(configs.UserDirs().Data, "locks")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, fmt.Sprintf("oauth-%.12x", sha256.Sum256([]byte(s)))))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another spine to refresh the login: %w", err)
	}
	return change()
}

// Logout forgets the tokens of a server, whose variables are expanded.
func Logout(ctx context.Context, server configs.Server) error {
	s := slotOf(server)
	return s.locked(ctx, func() error { return vault.Delete(string(s)) })
}
