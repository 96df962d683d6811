package wire

import "testing"

func TestEscapesASCII(t *testing.T) {
	for value, want := range map[string]bool{
		`"\u0053"`: true, `"100 \u002f"`: true, `"\u007a"`: true,
		``: false, `0`: false, `"u0053 2005"`: false, `"\u00e9 \u001b \u3000"`: false, `"\u00`: false,
	} {
		if EscapesASCII([]byte(value)) != want {
			t.Errorf("%s: want %v", value, want)
		}
	}
}
