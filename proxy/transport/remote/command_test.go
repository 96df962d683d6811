package remote

import (
	"strings"
	"testing"
)

func FuzzParseHeaders(f *testing.F) {
	for _, seed := range []string{"token", "A: b\r\nC: d", `{"A":"b\r\nC: d"}`, `{"A: b\nC":"d"}`, "{}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		header, _ := parseHeaders(output)
		for name := range header {
			if strings.ContainsAny(name, " :") || strings.ContainsAny(name+header.Get(name), "\r\n\x00") {
				t.Errorf("%q gave %q", output, header)
			}
		}
	})
}
