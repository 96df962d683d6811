package vault

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	service        = "spine"
	partSize       = 2000             // an item holds 2,560 bytes on Windows, and about 3,000 on macOS
	keyringTimeout = 30 * time.Second // time enough to answer a prompt to unlock
)

// writeKeyring stores value as new items and returns their names, or nil where
// there is no keyring that takes it.
func writeKeyring(name, value string) (items []string) {
	if os.Getenv("SPINE_HOME") != "" || !hasDesktop() {
		return nil
	}
	version := rand.Text()[:8]
	for part := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(value))), partSize) {
		item := fmt.Sprintf("%s (%s-%d)", name, version, len(items))
		if _, err := ask(func() (string, error) { return "", keyring.Set(service, item, string(part)) }); err != nil {
			eraseKeyring(items)
			return nil
		}
		items = append(items, item)
	}
	return items
}

func readKeyring(items []string) (string, error) {
	var encoded strings.Builder
	for _, item := range items {
		part, err := ask(func() (string, error) { return keyring.Get(service, item) })
		if err != nil {
			return "", err
		}
		encoded.WriteString(part)
	}
	value, err := base64.StdEncoding.DecodeString(encoded.String())
	return string(value), err
}

// eraseKeyring removes items that nothing refers to. One that stays does no harm.
func eraseKeyring(items []string) {
	for _, item := range items {
		_, _ = ask(func() (string, error) { return "", keyring.Delete(service, item) })
	}
}

// ask runs one request to the keyring, whose library can wait for ever and
// would launch a D-Bus daemon if it found none.
func ask(request func() (string, error)) (string, error) {
	if usesDBus() && !hasBus() {
		return "", errors.New("this session has no D-Bus")
	}
	var value string
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = request()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-time.After(keyringTimeout):
		return "", errors.New("it does not answer; is it locked?")
	}
}

func usesDBus() bool { return runtime.GOOS != "darwin" && runtime.GOOS != "windows" }

func hasBus() bool {
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" && address != "autolaunch:" {
		return true
	}
	_, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
	return err == nil
}

// hasDesktop reports whether a person could answer a prompt to unlock.
func hasDesktop() bool {
	return !usesDBus() || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}
