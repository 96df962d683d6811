package flow

import (
	"path"
	"strings"

	"spine/configs"
	"spine/proxy/call"
)

// matches compares a pattern in lower case with d part by part, so that no
// wildcard crosses from a host into a path, or from a domain into a mailbox.
func matches(pattern string, d call.Destination) bool {
	switch {
	case pattern == "*":
		return true
	case d.Kind == call.ToAddress:
		box, domain, _ := strings.Cut(d.Name, "@")
		wantedBox, wantedDomain, isAddress := strings.Cut(pattern, "@")
		return isAddress && configs.Match(wantedBox, box) && configs.Match(wantedDomain, domain) && isPlain(domain) && !strings.ContainsAny(box, "%!") ||
			pattern == configs.Literal(d.Name)
	case d.Kind == call.ToServer:
		return strings.HasPrefix(pattern, "server:") && configs.Match(pattern, d.Name)
	case d.Kind == call.ToChannel:
		server, place, _ := strings.Cut(d.Name, "/")
		wantedServer, wantedPlace, found := strings.Cut(pattern, "/")
		if !found {
			return pattern == place || strings.HasPrefix(pattern, "#") && configs.Match(pattern[1:], place)
		}
		return wantedServer == server && configs.Match(strings.TrimPrefix(wantedPlace, "#"), place)
	}
	if _, rest, found := strings.Cut(pattern, "://"); found {
		pattern = rest
	}
	wantedHost, wantedPath, _ := strings.Cut(strings.TrimSuffix(pattern, "/"), "/")
	host, inside, _ := strings.Cut(d.Name, "/")
	if d.Kind == call.ToHost {
		_, inside, _ = strings.Cut(call.Lower(d.URL), "/")
		inside = path.Clean("/" + strings.ReplaceAll(inside[:strings.IndexAny(inside+"?", "?#")], `\`, "/"))[1:]
		if strings.Contains(d.URL, "..") {
			inside = ""
		}
	}
	return configs.Match(wantedHost, host, d.Hostname()) &&
		(wantedPath == "" || inside != "" && (configs.Match(wantedPath, inside) || d.Kind == call.ToHost && configs.Match(wantedPath+"/*", inside)))
}

func isPlain(domain string) bool {
	return strings.Trim(domain, "abcdefghijklmnopqrstuvwxyz0123456789.-") == ""
}
