package localfs

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// MaxHashed is the size past which a file is known by its stamp, not its content.
const MaxHashed = 8 << 20

// Sum identifies the content of a file.
type Sum [sha256.Size]byte

// Stamp is what the file system says about a file without its being read.
type Stamp struct {
	Mode              fs.FileMode
	Size              int64
	Modified, Changed int64 // nanoseconds; Changed cannot be set back by a program
	Inode             uint64
}

// Snapshot is the state of one path. The zero value says that nothing is there.
type Snapshot struct {
	Stamp
	Exists bool
	Sum    Sum // zero for anything but a file that could be read
	// settled says that the file was old enough for any further change to show in its stamp.
	settled bool
}

// IsFile reports whether a file was there, and could be read.
func (s Snapshot) IsFile() bool { return s.Sum != Sum{} }

// Take looks at a path. It reads the file unless previous is sure to hold still.
func Take(name string, previous Snapshot) Snapshot {
	stamp, exists := StampOf(name)
	if previous.settled && stamp == previous.Stamp {
		return previous
	}
	s := Snapshot{Stamp: stamp, Exists: exists}
	if !exists || !stamp.Mode.IsRegular() {
		return s
	}
	tick := 50 * time.Millisecond
	if stamp.Modified%int64(time.Second) == 0 { // FAT counts in steps of two seconds
		tick = 3 * time.Second
	}
	old := time.Since(time.Unix(0, max(stamp.Modified, stamp.Changed))) > tick
	if stamp.Size > MaxHashed {
		s.Sum = sha256.Sum256(fmt.Append(nil, stamp.Size, stamp.Modified, stamp.Inode))
	} else if file, err := Open(name); err == nil {
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, io.LimitReader(file, stamp.Size+1)); err == nil {
			hash.Sum(s.Sum[:0])
			s.settled = old
		}
	}
	return s
}

// Open opens a file for reading, and does not wait if a pipe has taken its place.
func Open(name string) (*os.File, error) { return os.OpenFile(name, os.O_RDONLY|nonBlocking, 0) }
