package localfs

import "os"

const nonBlocking = 0

// StampOf returns the stamp of a path, and whether anything is there.
func StampOf(name string) (Stamp, bool) {
	info, err := os.Stat(name)
	if err != nil {
		return Stamp{}, false
	}
	return Stamp{Mode: info.Mode().Type(), Size: info.Size(), Modified: info.ModTime().UnixNano()}, true
}
