package configs

import (
	"maps"
	"slices"
	"strings"
)

// OAuth adjusts the login to a remote server. Most servers need none of it.
type OAuth struct {
	Grant        string            `toml:"grant" in:"authorization_code device_code client_credentials"`
	ClientID     string            `toml:"client_id"` // or the URL of a client ID metadata document
	ClientSecret string            `toml:"client_secret"`
	PrivateKey   string            `toml:"private_key"` // a PEM file, in place of a secret
	Scopes       []string          `toml:"scopes"`
	Issuer       string            `toml:"issuer"`
	RedirectHost string            `toml:"redirect_host" in:"127.0.0.1 localhost ::1"`
	CallbackPort int               `toml:"callback_port" max:"65535"` // 0 picks a free one
	Params       map[string]string `toml:"params"`
}

// ProfileOAuth is what a server's provider needs in a login.
type ProfileOAuth struct {
	Params map[string]string `toml:"params"`
}

// WithProfileParams returns s with its profile's OAuth parameters under its own.
// They are for a person's login, so a client's own grant goes without.
func (c *Config) WithProfileParams(s Server) Server {
	p := c.ProfileOf(&s)
	if p == nil || len(p.OAuth.Params) == 0 || s.OAuth.Grant == GrantClient {
		return s
	}
	params := maps.Clone(p.OAuth.Params)
	maps.Copy(params, s.OAuth.Params)
	s.OAuth.Params = params
	return s
}

// The values of OAuth.Grant.
const (
	GrantCode   = "authorization_code"
	GrantDevice = "device_code"
	GrantClient = "client_credentials"
)

// reservedParams carry a login's safety, or have keys of their own.
const reservedParams = `client_id client_secret client_assertion client_assertion_type code_challenge code_challenge_method
	grant_type redirect_uri response_type state`

// remote checks the keys that say how a server is reached over HTTP.
func (d *decoder) remote(key string, s *Server) {
	if (s.TLSCert == "") != (s.TLSKey == "") {
		d.lacks(key, "both tls_cert and tls_key, or neither")
	}
	for _, file := range []*string{&s.TLSCA, &s.TLSCert, &s.TLSKey, &s.OAuth.PrivateKey} {
		if *file != "" && !strings.HasPrefix(*file, "${") {
			*file = Resolve(d.dir, *file)
		}
	}
	if len(s.HeadersCommand) > 0 {
		s.HeadersCommand[0] = d.program(s.HeadersCommand[0])
	}
	d.oauth(key+".oauth", s.OAuth)
}

func (d *decoder) oauth(key string, o OAuth) {
	if o.Issuer != "" {
		d.url(key+".issuer", o.Issuer, "https", "http")
	}
	if o.Grant == GrantClient && (o.ClientID == "" || o.ClientSecret == "" && o.PrivateKey == "") {
		d.fail(key+".grant", "needs client_id, and client_secret or private_key")
	}
	if o.PrivateKey != "" && (o.ClientID == "" || o.ClientSecret != "") {
		d.fail(key+".private_key", "needs client_id, and takes the place of client_secret")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Params)) {
		if slices.Contains(strings.Fields(reservedParams), strings.ToLower(name)) {
			d.fail(key+".params."+name, "is set by the login itself")
		}
	}
}

// Program returns what spine runs for s: its command, its headers_command, or "".
func (s Server) Program() string {
	switch {
	case s.Transport == TransportStdio:
		return s.Command
	case len(s.HeadersCommand) > 0:
		return s.HeadersCommand[0]
	}
	return ""
}
