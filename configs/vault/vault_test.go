package vault

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/zalando/go-keyring"
)

// desktop gives the test a home of its own, and a keyring in memory.
func desktop(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_DATA_HOME", "LOCALAPPDATA"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("SPINE_HOME", "")
	t.Setenv("DISPLAY", ":0")
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused")
	keyring.MockInit()
}

func roundTrip(t *testing.T, value string, inKeyring bool) {
	t.Helper()
	if err := Set("a", value); err != nil {
		t.Fatal(err)
	}
	if got, err := Get("a"); got != value || InKeyring("a") != inKeyring {
		t.Fatalf("got %.20q (%v); in the keyring: %v", got, err, InKeyring("a"))
	}
}

func TestALargeValueIsKeptInPartsThatFitWindows(t *testing.T) {
	desktop(t)
	roundTrip(t, strings.Repeat("秘密\xff", 2000), true)
	stored, _ := find("a")
	for _, item := range stored.Keyring {
		if part, _ := keyring.Get(service, item); len(part) > 2560 {
			t.Errorf("%s holds %d bytes", item, len(part))
		}
	}
	if stored.Value != nil {
		t.Error("the file holds the value")
	}
	roundTrip(t, "short", true)
	if err := Delete("a"); err != nil {
		t.Fatal(err)
	}
	if left, _ := keyring.ListUsers(service); len(left) > 0 {
		t.Errorf("left in the keyring: %q", left)
	}
	if _, err := Get("a"); !errors.Is(err, ErrNotFound) {
		t.Errorf("after Delete: %v", err)
	}
}

func TestABrokenKeyring(t *testing.T) {
	desktop(t)
	roundTrip(t, "first", true)
	keyring.MockInitWithError(errors.New("locked"))
	if _, err := Get("a"); err == nil || errors.Is(err, ErrNotFound) {
		t.Errorf("a keyring out of reach looks empty: %v", err)
	}
	roundTrip(t, "second", false)
}

func TestWithoutADesktopTheFileIsUsed(t *testing.T) {
	if !usesDBus() {
		t.Skip("this system always has a keyring")
	}
	desktop(t)
	t.Setenv("DISPLAY", "")
	t.Setenv("WAYLAND_DISPLAY", "")
	roundTrip(t, "value", false)
}

func TestSpineHomeUsesOnlyItsFile(t *testing.T) {
	desktop(t)
	home := t.TempDir()
	t.Setenv("SPINE_HOME", home)
	roundTrip(t, "value", false)
	if info, err := os.Stat(File()); err != nil || !strings.HasPrefix(File(), home) || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("%s: %v, %v", File(), info, err)
	}
}

func TestWritersLoseNothing(t *testing.T) {
	t.Setenv("SPINE_HOME", t.TempDir())
	var writers sync.WaitGroup
	for i := range 16 { // each takes the file lock anew, as a process would
		writers.Go(func() {
			if err := Set(fmt.Sprint(i), "value"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if names, err := Names(); len(names) != 16 {
		t.Errorf("kept %q, %v", names, err)
	}
}

func TestADamagedFileIsNotOverwritten(t *testing.T) {
	t.Setenv("SPINE_HOME", t.TempDir())
	roundTrip(t, "value", false)
	if err := os.WriteFile(File(), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Set("b", "value"); err == nil || !strings.Contains(err.Error(), File()) {
		t.Errorf("got %v", err)
	}
}
