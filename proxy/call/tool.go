package call

import (
	"spine/configs"
	"spine/proxy/wire"
)

// Tool is an entry of the catalog. It is never modified; the catalog makes a
// new one when a definition or the config changes.
type Tool struct {
	Server     string
	Name       string   // the server's own
	Listed     string   // what the client sees
	Names      []string // all that a pattern may match: own, listed, alias, qualified
	Definition []byte   // as the server sent it, unless a plugin or a guard changed it

	Profile *configs.Profile // of its server, or nil
	// Effect is the tool's class. What one call does is Call.Effect.
	Effect Effect
	Reason string // for Effect
	Source Source // of Effect

	// Run answers a meta-tool, and is nil for the tools of servers.
	Run Handler
}

// MetaServer is the Server of the tools that spine answers itself.
const MetaServer = "spine"

// MetaTool makes one of spine's own tools from its definition in JSON.
func MetaTool(definition string, run Handler) *Tool {
	raw := wire.Marshal(wire.Raw(definition))
	name := wire.Text(wire.Get(raw, "name"))
	return &Tool{
		Server: MetaServer, Name: name, Listed: name, Names: []string{name}, Definition: raw,
		Effect: Read, Reason: "spine's own", Run: run,
	}
}
