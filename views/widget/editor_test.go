package widget

import (
	"testing"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"
)

func TestEditorChangesOnlyWhatIsTyped(t *testing.T) {
	var e Editor
	e.SetText("# 日本\r\n\ta = 1\r\n")
	for _, msg := range []tea.Msg{
		tea.KeyPressMsg{Code: tea.KeyDown}, tea.KeyPressMsg{Code: tea.KeyEnd}, tea.KeyPressMsg{Code: tea.KeyBackspace},
		tea.KeyPressMsg{Code: '2', Text: "2"}, tea.KeyPressMsg{Code: tea.KeyEnter}, tea.PasteMsg{Content: "b = 3\rc = 4"},
	} {
		e.Type(msg)
	}
	if got, want := e.Text(), "# 日本\r\n\ta = 2\r\nb = 3\r\nc = 4\r\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestUndoRestoresTheTextAfterAnyKeys(t *testing.T) {
	keys := []tea.KeyPressMsg{{Code: '語', Text: "語"}, {Code: 'k', Mod: tea.ModCtrl}, {Code: 'u', Mod: tea.ModCtrl}}
	for _, code := range []rune{tea.KeyUp, tea.KeyDown, tea.KeyLeft, tea.KeyRight, tea.KeyHome, tea.KeyEnd, tea.KeyPgDown, tea.KeyEnter, tea.KeyBackspace, tea.KeyDelete} {
		keys = append(keys, tea.KeyPressMsg{Code: code})
	}
	rapid.Check(t, func(t *rapid.T) {
		var e Editor
		text := rapid.StringOf(rapid.RuneFrom([]rune("a é日\t\r\n\"#"))).Draw(t, "text")
		e.SetText(text)
		pressed := rapid.SliceOfN(rapid.SampledFrom(keys), 0, 40).Draw(t, "keys")
		for _, key := range pressed {
			e.Type(key)
			if !utf8.ValidString(e.Text()) || len(e.Draw(true, nil, 12, 3)) == 0 {
				t.Fatalf("broken: %q", e.Text())
			}
		}
		for range pressed {
			e.Type(tea.KeyPressMsg{Code: 'z', Mod: tea.ModCtrl})
		}
		if e.Text() != text {
			t.Fatalf("got %q", e.Text())
		}
	})
}
