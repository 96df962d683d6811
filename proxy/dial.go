package proxy

import (
	"spine/configs"
	"spine/proxy/transport"
	"spine/proxy/transport/remote"
	"spine/proxy/upstream/oauth"
)

// dial connects to a remote server.
func (p *Proxy) dial(server configs.Server, maxMessage func() int, receiver transport.Receiver) (transport.Conn, error) {
	learn := func(secret string) { p.Learn(secret, "OAuth token") }
	options, err := remote.OptionsFor(server, learn)
	if err != nil {
		return nil, err
	}
	options.MaxMessage = maxMessage
	options.Tokens = oauth.NewSource(server, options, learn, p.renewals.Go)
	return remote.Dial(options, receiver)
}
