package configs

import (
	"reflect"
	"slices"
	"testing"
)

type optionalTable struct {
	Enabled bool     `toml:"enabled"`
	Hosts   []string `toml:"hosts"`
}

func (optionalTable) Defaults() any { return optionalTable{Enabled: true} }

func TestOptionalKeysAndTables(t *testing.T) {
	type entry struct {
		Switch *bool          `toml:"switch"`
		Table  *optionalTable `toml:"table"`
	}
	for text, want := range map[string]struct {
		entry
		changes []string
	}{
		"switch = false":              {entry{Switch: new(false)}, []string{"switch: unset → false"}},
		"table = {}":                  {entry{Table: &optionalTable{Enabled: true}}, []string{"table added"}},
		"table = { enabled = false }": {entry{Table: &optionalTable{}}, []string{"table added"}},
		"":                            {},
	} {
		document, err := DecodeTOML(FileName, []byte(text))
		var got entry
		new(decoder).table("", document, reflect.ValueOf(&got).Elem())
		changed := changes("", reflect.ValueOf(entry{}), reflect.ValueOf(got), "")
		if err != nil || !reflect.DeepEqual(got, want.entry) || FormatTable(got) != text || !slices.Equal(changed, want.changes) {
			t.Errorf("%q: got %+v, written as %q, with changes %q: %v", text, got, FormatTable(got), changed, err)
		}
	}
}

func TestADecodedDocumentIsWrittenBackWithItsTypes(t *testing.T) {
	const text = "a = [10.0, 10, \"x\"]\nb = { c = 2026-01-02, d = {} }"
	document, err := DecodeTOML(FileName, []byte(text))
	if got := FormatTable(document); err != nil || got != text {
		t.Errorf("got %q, %v", got, err)
	}
}
