package origin

import "time"

// A server with a handshake asks for its client's roots, and again when told that they have changed.
const (
	MethodRoots  = "roots/list"
	RootsChanged = "notifications/roots/list_changed"
	// RootsPause is how long it gets to take them in before a call, since it does not say when it has.
	RootsPause = 50 * time.Millisecond
)
