package vault

import (
	"os"
	"testing"
)

func TestNothingIsLostWhileAnotherProgramHasTheFileOpen(t *testing.T) {
	t.Setenv("SPINE_HOME", t.TempDir())
	set := func(value string) {
		t.Helper()
		err := Set("token", value)
		if got, _ := Get("token"); err != nil || got != value {
			t.Fatalf("after setting %q: %q, %v", value, got, err)
		}
	}
	set("first")
	open, err := os.Open(File())
	if err != nil {
		t.Fatal(err)
	}
	set("second")
	set("third")
	if File() != standIn() {
		t.Error("the open file was replaced, so this shows nothing")
	}
	open.Close()
	set("fourth")
	if File() != usualFile() {
		t.Error("the stand-in has stayed")
	}
}
