package auth

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Token returns the token in a file. If there is none it generates one and
// saves it owner-only; processes that start together get the same.
func Token(path string) (string, error) {
	saved := func() string {
		text, _ := os.ReadFile(path) // writing reports what is wrong with the file
		return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	token := saved()
	if token == "" {
		token = rand.Text() + rand.Text()
		if err := os.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
			return "", fmt.Errorf("saving the bearer token: %w", err)
		}
	}
	return token, nil
}
