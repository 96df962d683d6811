package wire

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func decode(t interface{ Fatalf(string, ...any) }, raw []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || !json.Valid(raw) {
		t.Fatalf("%q is not JSON: %v", raw, err)
	}
	return value
}

var jsonSeeds = []string{
	`{}`, ` { "a" : [ 1 , { "b" : null } ] , "c" : "\"\\" } `, `{"\u0061":1,"b":"\ud83d\ude00\ud800"}`, `[[],{},"",0,-1.5e+3,true]`,
	`{"a":1,"a":2}`, `{"a":}`, `"\\\\\\"`, `{"a":"\x"}`, `01`, `{"k":"` + strings.Repeat(`\"x\\`, 40) + `"}`, "\"\xff\"",
}

// Check agrees with encoding/json, and the accessors read what it reads.
func FuzzRawJSON(f *testing.F) {
	for _, seed := range jsonSeeds {
		f.Add([]byte(seed), "a")
	}
	f.Fuzz(func(t *testing.T, raw []byte, key string) {
		for range Strings(raw) { // nothing panics, whatever the input
		}
		_, _, _ = Set(raw, key, []byte("1")), Delete(raw, key), Text(Get(raw, key))
		_ = slices.Collect(Elements(raw))

		err := Check(raw)
		if stricter := err != nil && (strings.Contains(err.Error(), "duplicate") || strings.Contains(err.Error(), "deeper") || !utf8.Valid(raw)); stricter {
			return
		}
		if (err == nil) != json.Valid(raw) {
			t.Fatalf("Check(%q) = %v, against encoding/json", raw, err)
		}
		if err == nil {
			raw = bytes.TrimSpace(raw)
			if got, want := rebuild(t, raw), decode(t, raw); !reflect.DeepEqual(got, want) {
				t.Fatalf("%q reads as %#v, want %#v", raw, got, want)
			}
		}
	})
}

// rebuild decodes raw with the accessors alone.
func rebuild(t *testing.T, raw []byte) any {
	switch {
	case IsObject(raw):
		object := map[string]any{}
		for key, value := range Members(raw) {
			object[key] = rebuild(t, value)
			if !bytes.Equal(Get(raw, key), value) {
				t.Fatalf("Get(%q, %q) differs from Members", raw, key)
			}
		}
		return object
	case IsArray(raw):
		array := []any{}
		for value := range Elements(raw) {
			array = append(array, rebuild(t, value))
		}
		return array
	case IsString(raw):
		return Text(raw)
	}
	return decode(t, raw)
}

func TestEditsChangeOneMemberAndNoOther(t *testing.T) {
	keys := rapid.SampledFrom([]string{"a", "b", `"`, "é", `\`, "", "<"})
	values := rapid.OneOf(rapid.String().AsAny(), rapid.SliceOf(rapid.String()).AsAny(), rapid.Int64().AsAny(), rapid.MapOf(keys, rapid.Bool()).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		raw, _ := json.MarshalIndent(rapid.MapOf(keys, values).Draw(t, "object"), "", rapid.SampledFrom([]string{"", " "}).Draw(t, "indent"))
		key, value := keys.Draw(t, "key"), Marshal(values.Draw(t, "value"))
		before, want := bytes.Clone(raw), decode(t, raw).(map[string]any)

		want[key] = decode(t, value)
		if got := Set(raw, key, value); !reflect.DeepEqual(decode(t, got), any(want)) {
			t.Fatalf("Set gave %s", got)
		}
		delete(want, key)
		if got := Delete(raw, key); !reflect.DeepEqual(decode(t, got), any(want)) {
			t.Fatalf("Delete gave %s", got)
		}
		if !bytes.Equal(raw, before) {
			t.Fatal("an edit wrote into its input")
		}
	})
}

func TestAStringEndsAtItsOwnQuote(t *testing.T) {
	texts := rapid.StringOfN(rapid.RuneFrom([]rune(`"""\\\ab`)), 0, 600, -1)
	rapid.Check(t, func(t *rapid.T) {
		first, second := Quote(texts.Draw(t, "first")), Quote(texts.Draw(t, "second"))
		if end := skipString(Array(first, second), 1); end != 1+len(first) {
			t.Fatalf("%s ends at %d", first, end)
		}
	})
}

func TestStringsKnowTheirKeys(t *testing.T) {
	raw := []byte(`{"a":["x",{"b":"y"},"z"],"c" : "w"}`)
	var got []string
	for s := range Strings(raw) {
		if !s.IsKey {
			got = append(got, Text(s.Key)+"="+Text(raw[s.Start:s.End]))
		}
	}
	if want := []string{"a=x", "b=y", "a=z", "c=w"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDeleteMetaLeavesNoEmptyMeta(t *testing.T) {
	for raw, want := range map[string]string{
		`{"_meta":{"x":1},"a":1}`: `{"a":1}`, `{"_meta":{"x":1,"y":2}}`: `{"_meta":{"y":2}}`, `{"_meta":{}}`: `{"_meta":{}}`,
	} {
		if got := string(DeleteMeta([]byte(raw), "x")); got != want {
			t.Errorf("%s became %s, want %s", raw, got, want)
		}
	}
}

func BenchmarkSmallCall(b *testing.B) {
	request := []byte(`{"jsonrpc":"2.0","id":104,"method":"tools/call","params":{"arguments":{"query":"how the scheduler parks a thread"},"name":"search_code"}}`)
	b.ReportAllocs()
	b.Run("ParseStrict", func(b *testing.B) {
		for b.Loop() {
			if _, err := ParseStrict(request); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Get", func(b *testing.B) {
		for params := Get(request, "params"); b.Loop(); {
			Get(params, "_meta")
		}
	})
}
