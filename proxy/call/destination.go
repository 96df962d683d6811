package call

import (
	"net/netip"
	"net/url"
	"path"
	"strings"
)

// DestinationKind is the word for a kind of Destination.
type DestinationKind string

// The kinds, each with an example of a name.
const (
	ToAddress    DestinationKind = "address"    // desk@digest.example
	ToHost       DestinationKind = "host"       // blog.example, localhost:3000
	ToRepository DestinationKind = "repository" // github.com/acme/shop
	ToChannel    DestinationKind = "channel"    // slack/c0123: a server, and a place on it
	ToServer     DestinationKind = "server"     // server:mail, where the call does not say more
	ToPage       DestinationKind = "page"       // no name: whichever page the browser shows
)

// Destination is a place that a call sends something to.
type Destination struct {
	Kind DestinationKind
	Name string // in lower case, and the same however a call spells it
	URL  string // if the call gives one: without its scheme, and likewise the same
	// Fetch says that nothing goes there but the URL itself.
	Fetch bool
	// Unsure says of a server that nothing shows the call to send at all.
	Unsure bool
}

// ServerDestination stands for wherever a server may send what it is given.
func ServerDestination(server string) Destination {
	return Destination{Kind: ToServer, Name: "server:" + Lower(server)}
}

// Lower folds only ASCII, so that no other letter passes for one of those.
func Lower(text string) string {
	return strings.Map(func(char rune) rune {
		if 'A' <= char && char <= 'Z' {
			return char + 'a' - 'A'
		}
		return char
	}, text)
}

// ParseURL reads a URL, whose scheme may be left out. It fails where programs
// could differ on the host.
func ParseURL(text string) (d Destination, ok bool) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	if !found || strings.ContainsAny(scheme, "/?#.") {
		rest = strings.TrimPrefix(strings.TrimSpace(text), "//")
	}
	end := strings.IndexAny(rest+"/", "/?#")
	parsed, err := url.Parse("//" + rest[:end])
	if err != nil || parsed.Hostname() == "" || strings.Count(rest[:end], "@") > 1 || strings.ContainsAny(parsed.Host, "$*(),;<>\"'%") {
		return Destination{}, false
	}
	host := strings.TrimSuffix(Lower(strings.TrimSuffix(parsed.Host, ":"+parsed.Port())), ".")
	if port := parsed.Port(); port != "" && port != "80" && port != "443" {
		host += ":" + port
	}
	d = Destination{Kind: ToHost, Name: host, URL: host + normalisePath(rest[end:])}
	if parsed.User != nil {
		d.URL = parsed.User.String() + "@" + d.URL
	}
	return d, true
}

// normalisePath gives one spelling to what follows the host in a URL.
// An escaped # stays so, since what follows it does reach the server.
func normalisePath(rest string) string {
	if plain, err := url.PathUnescape(strings.ReplaceAll(rest, "%23", "%2523")); err == nil {
		rest = plain
	}
	if strings.HasPrefix(rest, "?") {
		rest = "/" + rest
	}
	return strings.TrimSuffix(strings.TrimSuffix(rest, "/"), ".git")
}

// ParseRepository reads a URL, or git's user@host:path.
func ParseRepository(text string) (d Destination, ok bool) {
	if !strings.Contains(text, "://") {
		text = strings.Replace(text, ":", "/", 1)
	}
	d, ok = ParseURL(text)
	_, inside, _ := strings.Cut(d.URL, "/")
	if !ok || inside == "" || strings.ContainsAny(inside, "?#\\% \t\n$") || path.Clean("/"+inside) != "/"+inside {
		return Destination{}, false
	}
	return Destination{Kind: ToRepository, Name: strings.TrimSuffix(d.Name, ":22") + "/" + Lower(inside), URL: strings.TrimPrefix(d.URL, "git@")}, true
}

// Hostname returns the name of a host, or of a repository's, without its port.
func (d Destination) Hostname() string {
	host, _, _ := strings.Cut(d.Name, "/")
	return (&url.URL{Host: host}).Hostname()
}

// IsLoopback reports whether d is a port of this machine.
func (d Destination) IsLoopback() bool {
	ip, _ := netip.ParseAddr(d.Hostname())
	return d.Kind == ToHost && (ip.IsLoopback() || ip.IsUnspecified() || d.Hostname() == "localhost")
}
