package configs

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestARemappedKeyLeavesItsOldAction(t *testing.T) {
	keys := UI{Keys: map[string]string{"approve": "j ctrl+y"}}.Bindings()
	if !slices.Equal(keys["approve"], []string{"j", "ctrl+y"}) || !slices.Equal(keys["down"], []string{"down"}) {
		t.Errorf("got %v and %v", keys["approve"], keys["down"])
	}
}

func TestKeysThatCannotWorkAreErrors(t *testing.T) {
	for keys, want := range map[string]string{"Enter": "not a key", "ctrl+c": "always quits", "z": "also the key of deny"} {
		err := UI{Keys: map[string]string{"approve": keys, "deny": "z"}}.checkKeys("approve")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestEveryActionIsDocumentedWithItsKeys(t *testing.T) {
	page, _ := os.ReadFile("../docs/cockpit.md")
	for action, keys := range DefaultKeys() {
		if !strings.Contains(string(page), "`"+action+"` = "+keys) {
			t.Errorf("docs/cockpit.md lacks %s = %s", action, keys)
		}
	}
}
