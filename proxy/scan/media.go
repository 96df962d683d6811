package scan

import (
	"reflect"

	"spine/proxy/wire"
)

// mediaKeywords name the members that may hold an image, audio or a blob.
func mediaKeywords() []keyword {
	skip := check{run: (*walk).skipMedia}
	return []keyword{{`data"`, skip}, {`blob"`, skip}}
}

// skipMedia passes the value of a member, if the protocol makes it binary data.
func (w *walk) skipMedia(_, end int) {
	value, _ := w.run(end, beforeValue, 16)
	if opening, _ := w.char(value); w.job&inResult == 0 || opening != stringEdge {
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
