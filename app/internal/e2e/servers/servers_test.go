// Package servers_test checks what real servers do beyond plain calls: odd
// definitions, Apps and tasks.
package servers_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"spine/app/internal/harness"
)

type (
	object  = harness.Object
	rawJSON = json.RawMessage
)

const (
	handshake = "2025-11-25"
	modern    = "2026-07-28"
	// secret is a made-up key, in a form that spine masks.
	secret = "ghp_" + "Zq8vLm2Xw9RtK4nB7yHc3Dj6Fs1Gp5Ae0UoI"
)

func lacks(t *testing.T, got any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(fmt.Sprint(got), text) {
			t.Errorf("%q is in %.2000s", text, fmt.Sprint(got))
		}
	}
}
