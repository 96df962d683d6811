package configs

import "testing"

func parse(t testing.TB, text string) *Config {
	t.Helper()
	c, err := Parse(FileName, []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return c
}

// isolate gives the test a SPINE_HOME of its own.
func isolate(t testing.TB) string {
	home := t.TempDir()
	t.Setenv("SPINE_HOME", home)
	t.Setenv("SPINE_CONFIG", "")
	return home
}
