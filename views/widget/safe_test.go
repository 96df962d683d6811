package widget

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestSafeShowsWhatATerminalWouldObeyOrHide(t *testing.T) {
	for text, want := range map[string]string{
		"plain \"é\" 日本 \\ \ufffd": "plain \"é\" 日本 \\ \ufffd",
		"\x1b[2Jgone\r\n":          `\x1b[2Jgone\r\n`,
		"a\u202etxt.exe":           `a\u202etxt.exe`,
		"\u009b1m\x9b\x7f":         `\u009b1m\x9b\x7f`,
		"i\u200bd\U000e0041\u3164": `i\u200bd\U000e0041\u3164`,
		"x\ufe01\u2028":            `x\ufe01\u2028`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %s, want %s", text, got, want)
		}
	}
	if got := SafeLines("a\tb\r\nc\rd\r"); got != "a    b\r\nc\\rd\\r" {
		t.Errorf("SafeLines gave %q", got)
	}
	if got := SafeToCopy("+\treturn\r\n\x1b[201~"); got != "+\treturn\r\n\\x1b[201~" {
		t.Errorf("SafeToCopy gave %q", got)
	}
}

func FuzzSafe(f *testing.F) {
	f.Add("a\x1b]0;title\a\u202e\xff")
	f.Fuzz(func(t *testing.T, text string) {
		got := Safe(text)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) || Safe(got) != got {
			t.Errorf("Safe(%q) = %q", text, got)
		}
	})
}
