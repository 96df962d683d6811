package themes

import (
	"fmt"
	"image/color"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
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

func TestColoursOutliveRoundingTo256(t *testing.T) {
	const firstGrey = 232
	rounded := func(sequence, plane string) ansi.IndexedColor {
		c := color.RGBA{A: 255}
		_, rest, _ := strings.Cut(sequence, plane+";2;")
		if _, err := fmt.Sscanf(rest, "%d;%d;%d", &c.R, &c.G, &c.B); err != nil {
			t.Fatalf("%q: %v", sequence, err)
		}
		return ansi.Convert256(c)
	}
	for _, name := range []string{"dark", "light"} {
		for _, role := range []Role{Accent, Good, Warn, Bad, Key, String, Number} {
			if n := rounded(Named(name, true)[role], "38"); n >= firstGrey {
				t.Errorf("role %d of %s becomes the grey %d", role, name, n)
			}
		}
	}
	selection := rounded(Named("dark", true)[Selected], "48")
	if color.GrayModel.Convert(selection).(color.Gray).Y > 60 {
		t.Errorf("the dark selection becomes colour %d, on which muted text cannot be read", selection)
	}
}
