package call

// Hold is one guard's reason to wait for a person.
type Hold struct {
	Guard  string
	Reason string // for the person and the model
	// PerTool marks a reason that concerns the tool as such, which "allow
	// for this session" waives. Any other reason concerns this one call.
	PerTool bool
}

// Holder is a guard that can ask for a person's approval. The approval stage
// asks each Holder before a call goes on.
type Holder interface {
	Holds(c *Call) []Hold
}
