package plugins

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"spine/proxy/wire"
)

// FuzzKeepFormatting checks that a round trip through Starlark is no change, and that
// reformatting never alters what a value means.
func FuzzKeepFormatting(f *testing.F) {
	f.Add(`{"a": [1.50, "\u0041", -0, 1e2], "b": {}}`, `{"b":{},"c":["A",1.5,100.0,100,[]]}`)
	f.Add(`[1, 1.0, true, "1", null, 123456789012345678901234567890]`, `[[1],{"1":1},1.00]`)
	f.Fuzz(func(t *testing.T, first, second string) {
		before, after := bytes.TrimSpace([]byte(first)), bytes.TrimSpace([]byte(second))
		var want, got any
		if wire.Check(before) != nil || wire.Check(after) != nil || json.Unmarshal(after, &want) != nil {
			return
		}
		if again, err := encode(decode(before), 1<<20); err == nil && keepFormatting(before, again) != nil {
			t.Fatalf("%s came back as %s", before, again)
		}
		out := keepFormatting(before, after)
		if out == nil {
			out = before
		}
		if err := json.Unmarshal(out, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s was respelt as %s", after, out)
		}
	})
}
