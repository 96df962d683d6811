package widget

import (
	"fmt"
	"strings"
	"testing"
)

func TestDiffMarksOnlyTheChangedLinesHoweverMany(t *testing.T) {
	var before, after strings.Builder
	for i := range 4000 {
		fmt.Fprintln(&before, "line", i)
		if i%10 == 0 {
			after.WriteString("new ")
		}
		fmt.Fprintln(&after, "line", i)
	}
	diff := Diff(before.String(), after.String()).String()
	if removed, added := strings.Count(diff, "\n- "), strings.Count(diff, "\n+ "); removed != 400 || added != 400 || !strings.HasPrefix(diff, "@@") {
		t.Errorf("%d removed and %d added, in %.40q", removed, added, diff)
	}
}

func TestDiffShowsCarriageReturnsOnlyWhereLineEndsDiffer(t *testing.T) {
	if diff := Diff("a\r\nb\r\n", "a\r\nc\r\n").String(); !strings.HasSuffix(diff, "  a\n- b\n+ c") {
		t.Errorf("a file from Windows gives %q", diff)
	}
	if diff := Diff("a\r\nb\r\nend", "a\r\nc\r\nend").String(); strings.Contains(diff, `\r`) {
		t.Errorf("a last line with no end: %s", diff)
	}
	if diff := Diff("a\r\n", "a\n").String(); !strings.HasSuffix(diff, "- a\\r\n+ a") {
		t.Errorf("new line ends give %q", diff)
	}
}
