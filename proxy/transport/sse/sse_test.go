package sse

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"spine/proxy/wire"
)

// all renders a stream's events as "type data", and an oversized one as "dropped".
func all(r *Reader) (events []string) {
	for {
		event, err := r.Next()
		if _, oversize := errors.AsType[*wire.OversizeError](err); oversize {
			events = append(events, "dropped")
		} else if err != nil {
			return events
		} else {
			events = append(events, event.Type+" "+string(event.Data))
		}
	}
}

// plainly reads a whole stream the obvious way.
func plainly(stream string, limit int) (events []string) {
	lines := regexp.MustCompile("\r\n|\r|\n").Split(strings.TrimPrefix(stream, "\ufeff"), -1)
	eventType, data := "", []string(nil)
	for _, line := range lines[:len(lines)-1] {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch text := strings.Join(data, "\n"); {
		case line == "":
			if eventType == "" {
				eventType = "message"
			}
			if len(text) > limit {
				events = append(events, "dropped")
			} else if text != "" {
				events = append(events, eventType+" "+text)
			}
			eventType, data = "", nil
		case name == "data":
			data = append(data, value)
		case name == "event" && len(value) <= maxField && len(line) <= limit+maxField:
			eventType = value
		}
	}
	return events
}

func TestFraming(t *testing.T) {
	for stream, want := range map[string][]string{
		"data: a\n\ndata:b\r\n\r\ndata:  c\r\r":                   {"message a", "message b", "message  c"},
		"\ufeffevent: endpoint\ndata: /post\n\ndata: x\n\n":       {"endpoint /post", "message x"},
		": comment\n\nid: 1\ndata:\n\ndata: a\ndata\ndata: b\n\n": {"message a\n\nb"},
		"data: whole\n\ndata: cut short\n":                        {"message whole"},
	} {
		if got := all(NewReader(iotest.OneByteReader(strings.NewReader(stream)), 100, Position{})); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %q, want %q", stream, got, want)
		}
	}
}

func TestPositionIsThatOfTheLastCompleteEvent(t *testing.T) {
	r := NewReader(strings.NewReader("id: 1\nretry: 70\ndata:\n\nretry: soon\nid: a\x00b\ndata: x\n\nid: 3\ndata: y\n"), 100, Position{LastID: "0"})
	all(r)
	if r.Position != (Position{LastID: "1", Retry: 70 * time.Millisecond}) {
		t.Errorf("got %+v", r.Position)
	}
}

func TestOversizedEventKeepsItsIDAndSparesTheNext(t *testing.T) {
	filler := strings.Repeat("x", 100_000)
	for _, data := range []string{`{"id":7,"result":"` + filler + `"}`, `{"result":"` + filler + `","id":7}`, "{\"result\":\"" + filler + "\",\ndata: \"id\":7}"} {
		r := NewReader(strings.NewReader("data: "+data+"\n\ndata: next\n\n"), 2000, Position{})
		_, err := r.Next()
		if oversize, ok := errors.AsType[*wire.OversizeError](err); !ok || string(oversize.ID) != "7" {
			t.Errorf("%.20s gave %#v", data, err)
		}
		if got := all(r); !reflect.DeepEqual(got, []string{"message next"}) {
			t.Errorf("then came %q", got)
		}
	}
}

func agrees(t interface{ Fatalf(string, ...any) }, stream string, limit int) {
	want := plainly(stream, limit)
	for _, in := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
		if got := all(NewReader(in, limit, Position{})); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestAgreesWithThePlainReading(t *testing.T) {
	piece := rapid.SampledFrom([]string{"data", "data: ", "event:", "id: ", ":", " ", "x", "\n", "\n\n", "\r", "\r\n", "\ufeff", strings.Repeat("y", 4200)})
	rapid.Check(t, func(t *rapid.T) {
		agrees(t, strings.Join(rapid.SliceOfN(piece, 0, 30).Draw(t, "pieces"), ""), rapid.SampledFrom([]int{1, 10, 5000}).Draw(t, "limit"))
	})
}

func FuzzReader(f *testing.F) {
	f.Add("event: endpoint\r\ndata: /x\r\n\r\nid: 1\ndata: {\ndata: }\n\n", uint8(8))
	f.Fuzz(func(t *testing.T, stream string, limit uint8) { agrees(t, stream, int(limit)) })
}

func BenchmarkReader(b *testing.B) {
	for _, size := range []int{64, 16 << 10, 1 << 20, 10 << 20} {
		stream := "event: message\ndata: " + strings.Repeat("x", size) + "\n\n"
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				if _, err := NewReader(strings.NewReader(stream), 64<<20, Position{}).Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
