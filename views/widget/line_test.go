package widget

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"spine/themes"
)

var awkwardText = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "word ", " ", "日本", "e\u0301", "👍🏽", "स्ते", "\x1b[2J", "\u202e", "\xff", "\n"})).Draw(t, "parts"), "")
})

func TestWrapLosesNothingAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second, width := awkwardText.Draw(t, "first"), awkwardText.Draw(t, "second"), rapid.IntRange(4, 50).Draw(t, "width")
		joined := ""
		for _, row := range Text(themes.Plain, first).Add(themes.Bad, second).Wrap(width) {
			joined += row.String()
			if ansi.StringWidthWc(row.String()) > width {
				t.Fatalf("%q is wider than %d", row, width)
			}
		}
		if want := Safe(first) + Safe(second); joined != want {
			t.Fatalf("got %q, want %q", joined, want)
		}
	})
}

func TestBoxesHaveExactlyTheirSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, width, height := awkwardText.Draw(t, "text"), rapid.IntRange(0, 60).Draw(t, "width"), rapid.IntRange(0, 9).Draw(t, "height")
		caption := Text(themes.Plain, text)
		box := Box{Title: caption, Note: caption, Foot: caption}.Draw(Lines(themes.Plain, text), width, height)
		box = box.Under(Box{}.Draw(nil, width/2, height/2))
		if len(box) != height {
			t.Fatalf("%d rows", len(box))
		}
		for _, row := range box {
			if got := ansi.StringWidthWc(row.String()); got != width {
				t.Fatalf("%q is %d wide", row, got)
			}
		}
	})
}

func TestWrappedRowsStayClearOfLabelsAndGutters(t *testing.T) {
	b := Block{Hanging(themes.Muted, "Rule ").Add(themes.Plain, "one two three"), Hanging(themes.Rule, "│ ").Add(themes.Plain, "abcdefghijklmno")}
	if got, want := b.Wrap(14).String(), "Rule one two \n     three\n│ abcdefghijkl\n│ mno"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestCursorFollowsUntilMovedAndThenKeepsItsRow(t *testing.T) {
	var c Cursor[string]
	at := func(want int, rows ...string) {
		t.Helper()
		c.SetRows(rows)
		if got, _ := c.Index(); got != want {
			t.Errorf("at %d of %v, want %d", got, rows, want)
		}
	}
	at(0, "b", "a")
	at(0, "c", "b", "a")
	c.Move(1)
	at(2, "d", "c", "b", "a")
	at(1, "d", "a")
	c.Top()
	at(0, "e", "d", "a")
}

func TestTableDropsSpareColumnsFirst(t *testing.T) {
	columns := []Column{{Title: "A", Width: 4, Grow: 1}, {Title: "B", Width: 4, Spare: 2}, {Title: "C", Width: 4, Spare: 1, Right: true}}
	for width, want := range map[int]string{18: "A       B        C", 12: "A          C", 3: "A  "} {
		if got := NewTable(width, columns...).Header().String(); got != want {
			t.Errorf("at %d: %q", width, got)
		}
	}
}

func TestCharts(t *testing.T) {
	if got := Sparkline(themes.Plain, []float64{0, 1, 8, 16}, 2).String(); got != "   █\n▁▁██" {
		t.Errorf("sparkline:\n%s", got)
	}
	for share, want := range map[float64]string{0: "────", 0.001: "━───", 0.5: "━━──", 7: "━━━━"} {
		if got := Gauge(themes.Good, share, 4).String(); got != want {
			t.Errorf("gauge at %v: %s", share, got)
		}
	}
}
