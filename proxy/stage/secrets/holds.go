package secrets

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
)

// refusal says why the call may not go on, if it may not.
func (r *restoration) refusal() string {
	if r.problem != "" || r.call.NeedsApproval {
		return r.problem
	}
	if held := r.holds(); len(held) > 0 {
		return held[0].Reason + ", which needs a person's approval. Make the call again to ask for it."
	}
	return ""
}

// maxNamed is how many secrets one reason names.
const maxNamed = 10

// holds gives a reason for each way that secrets would go from their origin.
func (r *restoration) holds() (held []call.Hold) {
	type way struct{ source, argument string }
	type judgement struct {
		placeholder, name string
		alone             bool
	}
	var ways []way
	secrets, judged, to := map[way][]string{}, map[judgement]bool{}, destinationOf(r.call)
	for _, u := range r.uses {
		key := judgement{u.placeholder, u.name, u.alone}
		if judged[key] {
			continue
		}
		judged[key] = true
		if to.isOriginOf(&u) || returnsToIssuer(r.call, &u) {
			continue
		}
		w := way{u.secret.source, u.argument()}
		if secrets[w] == nil {
			ways = append(ways, w)
		}
		secrets[w] = append(secrets[w], fmt.Sprintf("%s (%s)", u.placeholder, u.secret.kind))
	}
	for _, w := range ways {
		names := secrets[w]
		if len(names) > maxNamed {
			names = append(names[:maxNamed], fmt.Sprintf("%d more", len(names)-maxNamed))
		}
		held = append(held, call.Hold{Guard: guard, Reason: fmt.Sprintf(
			"the secret %s, from %s, would go to %s, in %s", strings.Join(names, " and "), w.source, describe(r.call), w.argument)})
	}
	return held
}

// issuer is a server that handed out a secret, rather than showing a file that holds it.
type issuer struct {
	server string
	host   string // the one that the call named, or ""
}

func issuersOf(c *call.Call) []issuer {
	if c.Kind != call.KindTool || len(c.Access.Files)+len(remoteFiles(c)) > 0 || c.Access.Opaque {
		return nil
	}
	issuers := []issuer{{server: c.Tool.Server}}
	for _, host := range hostsIn(c) {
		issuers = append(issuers, issuer{c.Tool.Server, host})
	}
	return issuers
}

// hostsIn returns the hosts that the arguments of a call point at.
func hostsIn(c *call.Call) (hosts []string) {
	for literal := range wire.Strings(c.Args) {
		text := wire.Text(c.Args[literal.Start:literal.End])
		if address, err := url.Parse(text); err == nil && address.Host != "" {
			hosts = append(hosts, address.Host)
		} else if hasWord(wire.Text(literal.Key), " host hostname url endpoint domain ") && !strings.HasPrefix(text, "/") {
			hosts = append(hosts, text)
		}
	}
	return hosts
}

// returnsToIssuer reports whether a call only presents a token to the server
// that issued it, in an argument that is meant for one, and for no new host.
func returnsToIssuer(c *call.Call, u *use) bool {
	meant := scan.NamesSecret(u.name) || hasWord(u.name, " token authorization auth cookie cursor jwt session ")
	schema := wire.Get(c.Tool.Definition, "inputSchema", "properties")
	declared := !bytes.Contains(schema, []byte(":")) || bytes.Contains(schema, wire.Quote(u.name)) || strings.EqualFold(u.name, "authorization")
	isNew := func(host string) bool { return !slices.Contains(u.secret.issuers, issuer{c.Tool.Server, host}) }
	return u.alone && meant && declared && !isNew("") && !slices.ContainsFunc(hostsIn(c), isNew)
}
