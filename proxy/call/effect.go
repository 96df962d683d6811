package call

import (
	"cmp"
	"slices"
)

// Effect is what a tool does to the world.
type Effect string

// The classes of tools.
const (
	Read        Effect = "read"
	Write       Effect = "write"
	Destructive Effect = "destructive"
)

// Effect returns what c does: its tool's class until its arguments have been read.
func (c *Call) Effect() Effect { return cmp.Or(c.Access.Effect, c.Tool.Effect) }

// Graver reports whether e does more to the world than other.
func (e Effect) Graver(other Effect) bool {
	order := []Effect{Read, Write, Destructive}
	return slices.Index(order, e) > slices.Index(order, other)
}

// Source is what an Effect is known from.
type Source string

// The sources, in the order in which they are asked.
const (
	SourceRule        Source = "rule"
	SourceArguments   Source = "arguments"
	SourceProfile     Source = "profile"
	SourceAnnotations Source = "annotations"
	SourceName        Source = "name"
)
