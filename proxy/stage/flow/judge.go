package flow

import (
	"os"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/call"
)

// publicPrefix, before a repository's name, trusts it with any data although anyone can read it.
const publicPrefix = "public:"

// verdict is the judgement on one destination of a call.
type verdict struct {
	call.Destination
	trust string // why data may go there, or empty
	// public says that it is a repository which anyone can read, and mayBePublic that spine does not know.
	public, mayBePublic bool
	reason              string // for the trail, if it is not trusted
}

func (v verdict) grant() configs.Grant {
	if v.public {
		return configs.Grant{Kind: configs.GrantDestination, Value: publicPrefix + v.Name}
	}
	return configs.Grant{Kind: configs.GrantDestination, Value: v.Name}
}

// judge gives one verdict for each place that c sends to.
func (h *history) judge(c *call.Call, config *configs.Config) (verdicts []verdict) {
	for _, d := range h.destinations(c) {
		v := h.judgeOne(c, d, config)
		at := slices.IndexFunc(verdicts, func(other verdict) bool { return other.Name == d.Name })
		if at < 0 {
			verdicts = append(verdicts, v)
		} else if v.trust == "" {
			verdicts[at] = v
		}
	}
	return verdicts
}

// destinations adds what only the history shows: the page in a browser, and the
// hosts in a script that was written after a stranger had spoken.
func (h *history) destinations(c *call.Call) (all []call.Destination) {
	const maxScript = 1 << 20
	for _, d := range c.Access.Destinations {
		if d.Kind == call.ToPage {
			all = append(all, h.shown(c.Tool.Server)...)
		} else {
			all = append(all, d)
		}
	}
	for _, path := range c.Access.Scripts {
		info, err := os.Stat(path)
		if h.labels&call.Untrusted != 0 && err == nil && info.Mode().IsRegular() && info.Size() <= maxScript && h.changedSinceUntrusted(path) {
			code, _ := os.ReadFile(path) // then it cannot run either
			hosts, _ := access.Connections(string(code))
			all = append(all, hosts...)
		}
	}
	return all
}

// exposedOrigins returns where the private data comes from that c could give to d.
func (h *history) exposedOrigins(c *call.Call, d call.Destination) []string {
	origins := slices.Clone(h.origins)
	pushes := d.Kind == call.ToRepository && c.Access.Repository == ""
	if !d.Fetch && (pushes || len(c.Access.Files) > 0 || c.Access.Opaque && c.Access.Returns&call.Private != 0) {
		origins = append(origins, h.originOf(c))
	}
	return slices.DeleteFunc(origins, func(origin string) bool { return origin == d.Name })
}

func (h *history) judgeOne(c *call.Call, d call.Destination, config *configs.Config) verdict {
	v := verdict{Destination: d}
	if h.labels&call.Untrusted == 0 {
		v.trust = "the session has had no untrusted result"
		return v
	}
	origins := h.exposedOrigins(c, d)
	if len(origins) == 0 {
		v.trust = "the session has had no private result from anywhere else"
		return v
	}
	isOwn := h.knows(factRemote, d.Name)
	isForeign := func(origin string) bool { return !isOwn || origin != originProject && !h.knows(factRemote, origin) }
	publishes := d.Kind == call.ToRepository && !d.Fetch && slices.ContainsFunc(origins, isForeign)
	v.public = publishes && h.isPublic(d.Name)
	switch {
	case h.isGranted(c.Session, publicPrefix+d.Name), !v.public && h.isGranted(c.Session, d.Name):
		v.trust = "the user has allowed it"
	case isListed(config, d, v.public):
		v.trust = "it is in flow.trusted_destinations"
	case v.public:
	case h.knows(factUsed, d.Name):
		v.trust = "it was used before any untrusted result"
	case h.isPrompted(d, config):
		v.trust = "the user's prompt names it"
	case h.kinds == 1 && h.knows(factUnsure, d.Name) && len(c.Access.Files) == 0:
		v.trust = "all that the session has read came from this server"
	case d.Unsure && !h.knows(factSure, "") && !h.knows(factFull, "") && len(c.Access.Files) == 0:
		v.trust = "nothing says what the session has read, or that the call sends"
	case isOwn && publishes && isOpenSite(config, d.Hostname()) && !h.knows(factClosed, inSite(d.Name)):
		v.mayBePublic = true
	case isOwn:
		v.trust = "it is the project's remote"
	case d.Fetch && h.isCopied(d):
		v.trust = "the URL was copied whole"
	case d.Fetch && isReference(d):
		v.trust = "it is a page of a public manual or package index"
	case d.IsLoopback() && h.isOwnPort(c, d):
		v.trust = "it is a port of this machine"
	}
	return v
}

func (h *history) isGranted(session *call.Session, name string) bool {
	_, granted := session.Grants().Find(configs.Grant{Kind: configs.GrantDestination, Value: name})
	return granted || h.knows(factGranted, name)
}

// isPrompted reports whether the user named d. A link to a page that has been
// read is no trust in its host, whose text may be what asks for the data.
// A name such as acme/shop is taken only for a repository on a public site, or on a server with no known host.
func (h *history) isPrompted(d call.Destination, config *configs.Config) bool {
	names := namesOf(d)
	if d.Kind == call.ToRepository && !isOpenSite(config, d.Hostname()) && strings.Contains(d.Hostname(), ".") {
		names = names[:1]
	}
	if d.Kind == call.ToHost && !h.knows(factFetched, d.Name) && !h.knows(factFull, "") {
		names = append(names, siteName+d.Name)
	}
	return d.Kind != call.ToServer && h.first(func(text *digest) bool { return text.Prompt }, names...) != nil
}

// isCopied reports whether a URL stood in a prompt, or in a result before the model ever wrote it.
func (h *history) isCopied(d call.Destination) bool {
	name := linkName + d.URL
	written, wasWritten := h.facts[fact{factWritten, hashedName(name)}]
	full, isFull := h.facts[fact{kind: factFull}]
	return h.first(func(text *digest) bool {
		return text.Prompt || text.Vouches && (!wasWritten || text.Time.Before(written.Time)) && (!isFull || text.Time.Before(full.Time))
	}, name) != nil
}

// isOwnPort reports whether a port of this machine is one of the user's work. One
// that a stranger named first may pass on what it gets.
func (h *history) isOwnPort(c *call.Call, d call.Destination) bool {
	const usual = " localhost 127.0.0.1 0.0.0.0 [::1] "
	names := []string{d.Name, siteName + d.Name}
	host, port := d.Name, ""
	if colon := strings.LastIndexByte(host, ':'); colon > strings.IndexByte(host, ']') {
		host, port = host[:colon], host[colon:]
	}
	if call.Among(host, usual) && call.Among(port, " :3000 :3001 :4200 :4321 :5173 :8000 ") { // every manual names these
		return true
	}
	if call.Among(host, usual) {
		for alias := range strings.FieldsSeq(usual) {
			names = append(names, alias+port, siteName+alias+port)
		}
	}
	text := h.first(func(text *digest) bool { return !slices.Contains(names, text.Where) }, names...)
	if text == nil {
		return host == "localhost" || c.Access.Opaque && call.Among(host, usual)
	}
	return text.Labels&call.Untrusted == 0
}

// isListed reports whether flow.trusted_destinations covers d.
func isListed(config *configs.Config, d call.Destination, public bool) bool {
	return slices.ContainsFunc(config.Flow.TrustedDestinations, func(pattern string) bool {
		pattern, forPublic := strings.CutPrefix(call.Lower(pattern), publicPrefix)
		coversSite := d.Kind == call.ToRepository && pattern == d.Hostname() && isOpenSite(config, pattern)
		return (forPublic || !public) && !coversSite && matches(pattern, d)
	})
}
