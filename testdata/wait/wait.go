// Package wait lets a test wait on a condition instead of sleeping.
package wait

import (
	"testing"
	"time"
)

// Patience bounds every wait. It is generous, since no test asserts a time.
const Patience = 60 * time.Second

// Until waits until condition holds.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Next waits for a value from a channel.
func Next[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		t.Fatal("nothing came")
	}
	return value
}
