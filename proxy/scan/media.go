package scan

import (
	"reflect"

	"spine/proxy/wire"
)

// mediaKeywords name the members that may hold an image, audio or a blob.
func mediaKeywords() []keyword {
	skip := check{forSecrets | forInjections, (*walk).skipMedia}
	return []keyword{{`data"`, skip}, {`blob"`, skip}}
}

// skipMedia passes the value of a member, if the protocol makes it binary
// data. A text file that comes in that form is decoded and scanned first.
func (w *walk) skipMedia(_, end int) {
	value, _ := w.run(end, beforeValue, 16)
	opening, start := w.char(value)
	if opening != stringEdge {
		return
	}
	w.textInBase64(start)
	if w.job&inResult == 0 {
		return
	}
	if !w.parsed {
		w.media, w.parsed = mediaOf(w.text), true
	}
	for len(w.media) > 0 && w.media[0].Start < end {
		w.media = w.media[1:]
	}
	if len(w.media) > 0 && w.media[0].Start == value {
		w.skipped = w.media[0]
	}
}

// textInBase64 scans the string that starts at an offset, if it is text in base64.
func (w *walk) textInBase64(start int) {
	sample, length := w.run(start, base64Digits, 32)
	if length < 12 || start < w.encodedEnd || w.job.decodings() == maxDecodings {
		return
	}
	if head := appendBase64(nil, w.chars(start, sample)); len(head) > 0 && mostlyText(head) {
		w.encodedEnd = w.wrappedEnd(start)
		w.payload(Span{start, w.encodedEnd}, appendBase64(nil, w.chars(start, w.encodedEnd)))
	}
}

var beforeValue = spaces.with(":")

// mediaOf finds the binary data in the result of a tool, a resource or a prompt.
func mediaOf(result []byte) (media []Span) {
	add := func(value []byte) {
		if wire.IsString(value) {
			start := offsetIn(result, value)
			media = append(media, Span{start, start + len(value)})
		}
	}
	addBlock := func(block []byte) {
		switch wire.Text(wire.Get(block, "type")) {
		case "image", "audio":
			add(wire.Get(block, "data"))
		case "resource":
			add(wire.Get(block, "resource", "blob"))
		}
	}
	for key, list := range wire.Members(result) {
		for item := range wire.Elements(list) {
			switch key {
			case "content":
				addBlock(item)
			case "contents":
				add(wire.Get(item, "blob"))
			case "messages":
				addBlock(wire.Get(item, "content"))
			}
		}
	}
	return media
}

// offsetIn returns where part, which shares memory with whole, starts in it.
func offsetIn(whole, part []byte) int {
	return int(reflect.ValueOf(part).Pointer() - reflect.ValueOf(whole).Pointer())
}
