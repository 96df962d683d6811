package access

import "testing"

func TestWindowsForms(t *testing.T) {
	for text, want := range map[string]string{
		`c:\a\b`: "C:/a/b", `\\?\c:\a`: "C:/a", `\\.\C:\a`: "C:/a", `\??\C:\a`: "C:/a", `\\?\UNC\host\share\a`: "//host/share/a",
		`C:\a\.env::$DATA`: "C:/a/.env", `C:\.ssh::$INDEX_ALLOCATION\id`: "C:/.ssh/id", `C:\a. \.env...`: "C:/a/.env", `C:\a\.. \b`: "C:/a/../b",
		"file:///c%3A/a%20b": "C:/a b", "file://C:/a": "C:/a", "file://host/share/a": "//host/share/a", `file:\\\C:\a`: "C:/a",
	} {
		if got, _ := spellings(text, true); len(got) == 0 || got[0] != want {
			t.Errorf("%s reads as %q, want %s", text, got, want)
		}
	}
}
