package store

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"spine/configs"
)

// KeyVariable names the environment variable that holds a team's audit key.
const KeyVariable = "SPINE_AUDIT_KEY"

// KeyFile is where a machine keeps its own audit key.
func KeyFile() string { return filepath.Join(configs.UserDirs().Data, "audit.key") }

// keySource is where the audit key comes from: the environment, or else a
// file. A team's store has no file.
type keySource struct{ given, file string }

func (k keySource) String() string {
	if k.given != "" {
		return KeyVariable
	}
	return k.file
}

// load returns the key. If create is set and its file is missing, it makes one.
func (k keySource) load(create bool) ([]byte, error) {
	if k == (keySource{}) {
		return nil, fmt.Errorf("[store] url needs the team's audit key in the environment variable %s", KeyVariable)
	}
	key, err := []byte(k.given), error(nil)
	if k.given == "" {
		key, err = os.ReadFile(k.file)
		if create && errors.Is(err, fs.ErrNotExist) {
			key, err = k.create()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get the audit key: %w", err)
	}
	if key = bytes.TrimSpace(key); len(key) == 0 {
		return nil, fmt.Errorf("the audit key in %s is empty", k)
	}
	return key, nil
}

// create makes the key file, unless another process is first. Nobody ever
// sees half of it.
func (k keySource) create() ([]byte, error) {
	path := k.file
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	if key, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	key := []byte(rand.Text() + rand.Text() + "\n")
	_, err = file.Write(key)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	return key, os.Rename(file.Name(), path)
}

// sealer makes the MACs of one trail. It is for one goroutine at a time.
type sealer struct {
	hash hash.Hash
	text []byte
	sum  [sha256.Size]byte
}

// newSealer derives the trail's own key, so that nothing sealed for one trail
// holds in another.
func newSealer(key []byte, trail string) *sealer {
	derive := hmac.New(sha256.New, key)
	derive.Write([]byte(trail))
	return &sealer{hash: hmac.New(sha256.New, derive.Sum(nil))}
}

// seal returns HMAC-SHA-256 of its arguments, cut to 128 bits, in hex. Each
// purpose has a fixed count of numbers.
func (s *sealer) seal(purpose string, numbers []int64, texts ...string) string {
	b := append(append(s.text[:0], purpose...), 0)
	for _, number := range numbers {
		b = binary.AppendVarint(b, number)
	}
	for _, text := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	s.hash.Reset()
	s.hash.Write(b)
	s.text = hex.AppendEncode(b[:0], s.hash.Sum(s.sum[:0])[:16])
	return string(s.text)
}

// link is a place in one writer's chain: so many rows, and the last one's MAC.
type link struct {
	seq int64
	mac string
}

func (s *sealer) row(r *record, previous string) string {
	var texts [textColumns + 1]string
	texts[copy(texts[:], r.text[:])] = previous
	return s.seal("row", []int64{r.id, r.writer, r.seq, r.micros, r.tokens, r.saved}, texts[:]...)
}

func (s *sealer) head(writer int64, l link) string {
	return s.seal("head", []int64{writer, l.seq}, l.mac)
}

func (s *sealer) pruned(writer int64, l link) string {
	return s.seal("pruned", []int64{writer, l.seq}, l.mac)
}

func (s *sealer) roster(writers int64) string { return s.seal("roster", []int64{writers}) }

func (s *sealer) keyCheck() string { return s.seal("key", nil) }
