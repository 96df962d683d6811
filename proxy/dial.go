package proxy

import (
	"spine/configs"
	"spine/proxy/transport"
	"spine/proxy/transport/remote"
	"spine/proxy/upstream/oauth"
)

// dial connects to a remote server.
func (p *Proxy) dial(server configs.Server, maxMessage func() int, receiver transport.Receiver) (transport.Conn, error) {
	return remote.Dial(remote.Options{
		Name: server.Name, URL: server.URL, Headers: server.Headers, SSE: server.Transport == configs.TransportSSE, MaxMessage: maxMessage,
		Tokens: oauth.NewSource(server, func(secret string) { p.Learn(secret, "OAuth token") }),
	}, receiver)
}
