package changes

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// blobs holds each content once, under AES-256-GCM. Its name is a MAC, so that
// it does not confirm a guess at the content.
type blobs struct {
	dir     string
	nameKey []byte
	cipher  cipher.AEAD
}

// openBlobs makes the key if there is none. Its caller keeps other processes out.
func openBlobs(dir, keyFile string) (*blobs, error) {
	secret, err := os.ReadFile(keyFile)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(secret) == 0 {
		secret = []byte(rand.Text() + rand.Text())
		err = writeSynced(keyFile, secret)
	}
	if err != nil {
		return nil, err
	}
	keys, err := hkdf.Key(sha256.New, secret, nil, "spine changes", 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:32])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &blobs{dir: dir, nameKey: keys[32:], cipher: aead}, errors.Join(err, os.MkdirAll(dir, 0o700))
}

// writeSynced writes a file in place. One that it creates is owner-only.
func writeSynced(path string, content []byte) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	if err == nil {
		err = out.Truncate(int64(len(content)))
	}
	return errors.Join(err, out.Sync(), out.Close())
}

func (b *blobs) name(content []byte) string {
	mac := hmac.New(sha256.New, b.nameKey)
	mac.Write(content)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (b *blobs) path(name string) string { return filepath.Join(b.dir, name) }

func (b *blobs) has(name string, size int) bool {
	info, err := os.Stat(b.path(name))
	return err == nil && info.Size() == int64(size+b.cipher.Overhead())
}

func (b *blobs) write(name string, content []byte) error {
	return os.WriteFile(b.path(name), b.cipher.Seal(nil, nil, content, []byte(name)), 0o600)
}

func (b *blobs) read(name string) ([]byte, error) {
	sealed, err := os.ReadFile(b.path(name))
	if err != nil {
		return nil, fmt.Errorf("its copy is gone: %w", err)
	}
	content, err := b.cipher.Open(sealed[:0], nil, sealed, []byte(name))
	if err != nil {
		return nil, errors.New("its copy is damaged, or the key in changes.key is another")
	}
	return content, nil
}
