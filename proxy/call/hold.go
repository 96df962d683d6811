package call

import "spine/configs"

// Hold is one guard's reason to wait for a person.
type Hold struct {
	Guard  string
	Reason string // for the person and the model
	Advice string // the model's ways forward besides waiting, if any
	// Grant is the narrowest that waives it. A reason without one concerns this one call.
	Grant configs.Grant
	// Rule is the setting behind it, unless that is built in.
	Rule configs.Setting
}

// Holder is a guard that can ask for a person's approval. The approval stage
// asks each Holder before a call goes on.
type Holder interface {
	Holds(c *Call) []Hold
}
