//go:build !linux

package localfs

// stampWithoutLinks is a short cut that only Linux offers.
func stampWithoutLinks(string) (Stamp, bool) { return Stamp{}, false }
