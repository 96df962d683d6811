package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

var messageSeeds = []string{
	`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{}}}`,
	`{"result":{},"jsonrpc":"2.0","id":"x","a":1,"b":2,"c":3,"d":4,"e":5}`, `{"jsonrpc":"2.0","id":null,"error":{"code":1}}`,
	`{"jsonrpc":"2.0","method":"a","Method":"b"}`, `{"id":1,"result":NaN}`, "\r\n\n[1]\n{",
}

// What ParseStrict accepts, encoding/json reads alike, although it folds case
// and takes the last of duplicate keys. Encoding it again loses nothing.
func FuzzParse(f *testing.F) {
	for _, seed := range messageSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if m, err := Parse(line); err != nil && !json.Valid(err.Reply(m.ID).Encode(nil)) && json.Valid(line) {
			t.Fatalf("the error for %q is not JSON", line)
		}
		m, err := ParseStrict(line)
		if err != nil {
			decode(t, err.Reply(m.ID).Encode(nil))
			return
		}
		var other struct {
			Method string
			Params struct{ Name, Arguments, URI json.RawMessage }
		}
		if err := json.Unmarshal(line, &other); err != nil || other.Method != m.Method || !bytes.Equal(other.Params.Name, Get(m.Params, "name")) ||
			!bytes.Equal(other.Params.Arguments, Get(m.Params, "arguments")) || !bytes.Equal(other.Params.URI, Get(m.Params, "uri")) {
			t.Fatalf("%q reads otherwise with encoding/json: %+v, %v", line, other, err)
		}
		if again, err := ParseStrict(m.Encode(nil)); m.Method != "" && (err != nil || !reflect.DeepEqual(again, m)) {
			t.Fatalf("%q came back as %q: %v", line, m.Encode(nil), err)
		}
	})
}

// However the stream is cut into reads, the lines are those of a plain split.
func FuzzReader(f *testing.F) {
	f.Add([]byte(strings.Join(messageSeeds, "\n")), 80, 1)
	f.Add([]byte("abcdefgh\n"), 100_000, 20_000)
	f.Fuzz(func(t *testing.T, text []byte, limit, stretch int) {
		if limit < 0 || stretch < 1 || stretch > 1<<20/(len(text)+1) {
			return
		}
		stream := bytes.ReplaceAll(text, []byte("a"), bytes.Repeat([]byte("a"), stretch))
		reader := NewReader(iotest.HalfReader(bytes.NewReader(stream)), func() int { return limit })
		for line := range bytes.Lines(stream) {
			want := bytes.ReplaceAll(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), []byte("\r"), []byte(" "))
			if len(line)-2 > limit {
				if _, err := reader.Next(); !errors.As(err, new(*OversizeError)) {
					t.Fatalf("a line of %d bytes passed a limit of %d: %v", len(line), limit, err)
				}
			} else if len(want) > 0 {
				if got, err := reader.Next(); err != nil || !bytes.Equal(got, want) {
					t.Fatalf("got %.80q and %v, want %.80q", got, err, want)
				}
			}
		}
		if _, err := reader.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("at the end: %v", err)
		}
	})
}

func TestAnOversizedMessageKeepsItsID(t *testing.T) {
	filler := strings.Repeat("x", 300_000)
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":7,"result":{"id":8,"text":"` + filler + `"}}`:   "7",
		`{"result":{"id":8,"text":"` + filler + `"},"jsonrpc":"2.0","id":"a"}`: `"a"`,
		`{"result":"` + filler + `", "id": 7, "jsonrpc": "2.0"}`:               "7",
		`{"method":"log","params":{"text":"` + filler + `","id":8}}`:           "",
	} {
		var oversize *OversizeError
		if _, err := NewReader(strings.NewReader(line+"\n"), func() int { return 1000 }).Next(); !errors.As(err, &oversize) || string(oversize.ID) != want {
			t.Errorf("%.40s…: %#v, want the id %s", line, err, want)
		}
	}
}

func TestWriterKeepsOrderAndNeverWaitsForItsPeer(t *testing.T) {
	in, out := io.Pipe()
	writer := NewWriter(out)
	var want []byte
	for _, size := range []int{1, largeBody, 2, 3, largeBody * 2, largeBody, 4} {
		m := Message{ID: []byte("1"), Result: Quote(strings.Repeat("r", size))}
		if err := writer.Send(m); err != nil {
			t.Fatal(err)
		}
		want = append(m.Encode(want), '\n')
	}
	writer.Close(t.Context(), 0)
	go func() {
		<-writer.Done()
		out.Close()
	}()
	if got, _ := io.ReadAll(in); !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, which differ from the %d sent", len(got), len(want))
	}
	if writer.Send(Message{Method: "late"}) == nil {
		t.Error("a closed writer took a message")
	}
}
