package oauth

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"spine/proxy/transport"
	"spine/proxy/transport/remote"
	"spine/proxy/wire"
)

const maxScopes = 256

// challenge is what a server's WWW-Authenticate header says of its login.
type challenge struct {
	metadataURL string
	scopes      []string
}

var challengeParam = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))`)
})

func parseChallenge(header http.Header) (c challenge) {
	for _, param := range challengeParam().FindAllStringSubmatch(strings.Join(header.Values("Www-Authenticate"), ", "), -1) {
		switch value := strings.ReplaceAll(param[2]+param[3], `\`, ""); strings.ToLower(param[1]) {
		case "resource_metadata":
			c.metadataURL = value
		case "scope":
			c.scopes = strings.Fields(value)
		}
	}
	return c
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// probe calls a server with no token, and returns its challenge, or nil if it
// lets anyone in.
func probe(ctx context.Context, options remote.Options) (*challenge, error) {
	probe := &challengeProbe{}
	options.Tokens = probe
	options.MaxMessage = func() int { return maxDocument }
	conn, err := remote.Dial(options, probe)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	identity := wire.Object{"name": "spine", "version": "login"}
	ask := func(revision, method string, params wire.Object) error {
		m := wire.Message{ID: wire.Quote(method), Method: method, Params: wire.Marshal(params)}
		return conn.Send(ctx, transport.Outgoing{Message: m, Revision: revision})
	}
	err = ask("", "initialize", wire.Object{"protocolVersion": wire.RevisionHandshake, "capabilities": wire.Object{}, "clientInfo": identity})
	// Some servers let anyone shake hands, and others have no handshake. Of
	// their answers, only a challenge matters.
	if probe.challenge == nil && err == nil {
		_ = ask(wire.RevisionHandshake, "tools/list", wire.Object{})
	}
	if probe.challenge == nil && ask(wire.RevisionModern, "tools/list", wire.Object{"_meta": wire.Object{
		wire.MetaVersion: wire.RevisionModern, wire.MetaCapabilities: wire.Object{}, wire.MetaClient: identity,
	}}) == nil {
		err = nil
	}
	if probe.challenge != nil {
		return probe.challenge, nil
	}
	return nil, err
}

// challengeProbe has no token, and listens for nothing but the challenge.
type challengeProbe struct{ challenge *challenge }

func (*challengeProbe) Token(context.Context) string { return "" }
func (*challengeProbe) Receive(_, _ []byte)          {}
func (*challengeProbe) Dropped(*wire.OversizeError)  {}
func (*challengeProbe) Lost(error)                   {}

func (s *challengeProbe) Renew(_ context.Context, _ string, response *http.Response) (string, error) {
	s.challenge = new(parseChallenge(response.Header))
	return "", transport.ErrLoginNeeded
}
