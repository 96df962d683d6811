package proxy

// Mask hides the secrets in text, the credentials of the config among them.
func (p *Proxy) Mask(text string) string { return p.scanner.MaskText(text) }

// Learn has a credential masked wherever it appears from now on.
func (p *Proxy) Learn(secret, kind string) { p.scanner.Learn(secret, kind) }

// scrub masks the secrets in JSON on its way to a client, outside the chain.
func (p *Proxy) scrub(value []byte) []byte {
	if !p.Config().Security.ScrubResponses {
		return value
	}
	return p.scanner.Rules().MaskJSON(value)
}
