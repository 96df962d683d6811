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
