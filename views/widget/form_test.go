package widget

import (
	"slices"
	"strings"
	"testing"

	"spine/themes"
)

func TestAnExampleNeverLooksLikeAnAnswer(t *testing.T) {
	rows := NewForm(Question{Title: "Name", Example: "an example"}, Question{Title: "Command", Example: "an example"}).Draw(40, 20)
	dim := slices.DeleteFunc(slices.Concat(rows...), func(s span) bool { return !strings.Contains(s.text, "example") || s.role != themes.Rule })
	if len(dim) != 2 {
		t.Errorf("%d of 2 examples are dim in %#v", len(dim), rows)
	}
}
