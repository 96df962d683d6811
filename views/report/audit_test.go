package report

import (
	"strings"
	"testing"
	"time"

	"spine/store/event"
)

func TestANarrowTerminalShowsTheDayAndTimeOfEveryRow(t *testing.T) {
	var text strings.Builder
	o := To(&text)
	o.width = 80
	start := time.Date(2026, 3, 1, 23, 58, 0, 0, time.Local)
	for minutes := range 3 {
		if err := o.More([]event.Event{{Time: start.Add(time.Duration(minutes) * time.Minute), Type: "startup"}}, false); err != nil {
			t.Fatal(err)
		}
	}
	want := "Sunday 2026-03-01\n23:58:00  startup\n23:59:00  startup\nMonday 2026-03-02\n00:00:00  startup\n"
	if text.String() != want {
		t.Errorf("got:\n%s", &text)
	}
}
