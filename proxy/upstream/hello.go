package upstream

import (
	"cmp"
	"slices"
	"strings"

	"spine/configs/clients"
	"spine/proxy/wire"
)

// Hello is how spine presents itself to servers: as its client does.
type Hello struct {
	Revision     string
	Capabilities []byte
}

// PlainHello is how servers are greeted when no client has spoken.
func PlainHello() Hello { return HelloOf(clients.Client{}) }

// HelloOf is how a client is expected to greet, before it has.
func HelloOf(client clients.Client) Hello {
	hello := Hello{Revision: wire.RevisionHandshake, Capabilities: []byte(cmp.Or(client.Capabilities, "{}"))}
	if client.Modern {
		hello.Revision = wire.RevisionModern
	}
	return hello
}

// kind is equal for clients that a server has no standard reason to list other
// tools to. Spelling, experiments and vendors' extensions do not count.
func (h *Hello) kind() string {
	var features []string
	for name, capability := range wire.Members(h.Capabilities) {
		if name == "experimental" {
			continue
		}
		if name != "extensions" {
			features = append(features, name)
		}
		for part := range wire.Members(capability) {
			implied := part == "listChanged" || part == "form"
			if !implied && (name != "extensions" || strings.HasPrefix(part, "io.modelcontextprotocol/")) {
				features = append(features, name+"."+part)
			}
		}
	}
	slices.Sort(features)
	return digest([]byte(strings.Join(features, " ")))
}

// era is a way to open a connection.
type era string

const (
	eraHandshake era = "initialize"
	eraModern    era = "server/discover"
)

func (h *Hello) era() era {
	if h.Revision == wire.RevisionModern {
		return eraModern
	}
	return eraHandshake
}

// firstEra is the client's era, so that a server of both behaves as it would
// without spine, unless the server is known to have only one.
func (h *Hello) firstEra(only era) era { return cmp.Or(only, h.era()) }
