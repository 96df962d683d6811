// Package auth keeps web pages and unknown callers away from spine's listeners.
// Everything in it is safe for concurrent use.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Site is what a listener answers to. Loopback names, and the address that a
// request came in on, need no entry.
type Site struct {
	Hosts       []string     // names, with or without a port
	Origins     []string     // other sites whose pages may call it
	Certificate *Certificate // the names in it count as Hosts; may be nil
}

// Check refuses a request for a foreign Host, which is how DNS rebinding
// arrives, and one from a page of a foreign Origin.
func (s Site) Check(r *http.Request) error {
	host := &url.URL{Host: r.Host}
	if !s.answersTo(r, host) {
		return fmt.Errorf("this listener does not answer to the host %.100q; http.allowed_hosts can add it", r.Host)
	}
	origin := r.Header.Get("Origin")
	if origin == "" || s.Shares(origin) {
		return nil
	}
	page, err := url.Parse(origin)
	if err == nil && (strings.EqualFold(page.Host, r.Host) ||
		IsLoopback(page.Hostname()) && IsLoopback(host.Hostname()) && page.Port() == host.Port()) {
		return nil
	}
	return fmt.Errorf("pages of %.100q may not call this listener; http.allowed_origins can add them", origin)
}

// Shares reports whether origin is one of s.Origins.
func (s Site) Shares(origin string) bool {
	return slices.ContainsFunc(s.Origins, func(allowed string) bool {
		return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}

func (s Site) answersTo(r *http.Request, host *url.URL) bool {
	name := host.Hostname()
	if IsLoopback(name) || s.Certificate.names(name) {
		return true
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && local.IP.Equal(net.ParseIP(name)) {
		return true
	}
	return slices.ContainsFunc(s.Hosts, func(allowed string) bool {
		return allowed != "" && (strings.EqualFold(allowed, name) || strings.EqualFold(allowed, host.Host))
	})
}

// IsLoopback reports whether a host name or address means this machine alone.
func IsLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// Key is the digest of a token. Comparing or looking up digests takes a time
// that tells nothing about the token.
type Key [sha256.Size]byte

// KeyOf digests a token.
func KeyOf(token string) Key { return sha256.Sum256([]byte(token)) }

// Equal compares in constant time.
func (k Key) Equal(other Key) bool { return subtle.ConstantTimeCompare(k[:], other[:]) == 1 }

// Bearer returns the bearer token of a request, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
