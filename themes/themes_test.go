package themes

import (
	"strings"
	"testing"
)

func TestAutoFollowsTheBackgroundAndNamesDoNot(t *testing.T) {
	dark, light := *Named("dark", false), *Named("light", true)
	if dark == light || *Named("auto", true) != dark || *Named("auto", false) != light {
		t.Error("the themes are mixed up")
	}
}

func TestANSIKeepsToSixteenColours(t *testing.T) {
	theme := Named("ansi", true)
	if all := strings.Join(theme[:], ""); strings.Contains(all, "8;2;") || strings.Contains(all, "8;5;") || theme[Bad] != "\x1b[31m" {
		t.Errorf("got %q", all)
	}
}
