package process

// Memory returns the bytes that a started program and its descendants take, as
// the system's own tools count them, or 0 if that cannot be told.
func Memory(pid int) int64 { return memoryOf(family(pid)) }

// Listens reports whether a started program or a descendant accepts TCP connections.
func Listens(pid int) bool { return anyListens(family(pid)) }
