package ipc

import (
	"slices"

	"spine/configs"
)

// SessionGrants returns what a decision on h allows for the session: h's own
// grants, with that for its tool widened. It is empty if the decision does not apply.
func (h Hold) SessionGrants(decision string) []configs.Grant {
	grants := slices.Clone(h.Grants)
	i := slices.IndexFunc(grants, func(g configs.Grant) bool { return g.Kind == configs.GrantTool })
	switch {
	case decision == DecisionSession && i < 0:
	case decision == DecisionSession:
		grants[i].Value = ""
	case decision == DecisionServer && i >= 0:
		grants[i] = configs.Grant{Kind: configs.GrantServer, Server: grants[i].Server}
	case decision == DecisionFolder && i >= 0 && grants[i].Value != "":
		grants[i] = configs.Grant{Kind: configs.GrantWrites, Value: grants[i].Value}
	default:
		return nil
	}
	return grants
}
