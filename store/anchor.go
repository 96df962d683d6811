package store

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
)

// anchor is a file outside the database that says how many rows of each writer
// this machine has seen reach the disk. Seals show any change but one: putting
// back an older copy of the database, or a new one. The anchor shows that.
//
// Each writer owns eight bytes of it, so writers need no lock.
type anchor string

// anchorOf names the anchor of one trail in one place. A copy of the database
// elsewhere does not share it.
func anchorOf(dir, place, trail string) anchor {
	return anchor(filepath.Join(dir, fmt.Sprintf("%.8x-%.8x", sha256.Sum256([]byte(place)), sha256.Sum256([]byte(trail)))))
}

// predecessor returns the anchor of another trail in the same place, if there is one.
func (a anchor) predecessor() anchor {
	dir, name := filepath.Split(string(a))
	place, _, _ := strings.Cut(name, "-")
	entries, _ := os.ReadDir(dir) // with no folder there is none
	for _, entry := range entries {
		if entry.Name() != name && strings.HasPrefix(entry.Name(), place) {
			return anchor(dir + entry.Name())
		}
	}
	return ""
}

// rows returns the rows of writers 1, 2 and so on.
func (a anchor) rows() ([]int64, error) {
	data, err := os.ReadFile(string(a))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	rows := make([]int64, len(data)/8)
	_, err = binary.Decode(data, binary.LittleEndian, rows)
	return rows, err
}

// writers returns the highest writer that a knows of.
func (a anchor) writers() int64 {
	info, err := os.Stat(string(a))
	if err != nil {
		return 0
	}
	return info.Size() / 8
}

// advance only logs a failure, since the rows themselves are safe.
func (a anchor) advance(writer, rows int64) {
	_ = os.MkdirAll(filepath.Dir(string(a)), 0o700) // opening reports it
	file, err := os.OpenFile(string(a), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(rows)), (writer-1)*8)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		slog.Warn("cannot anchor the audit trail", "error", err)
	}
}
