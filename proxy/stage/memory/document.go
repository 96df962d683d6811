package memory

import (
	"bytes"
	"encoding/json"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"spine/proxy/call"
	"spine/proxy/query"
	"spine/proxy/tokens"
	"spine/proxy/wire"
)

// document is a result as one run of text, into which offsets count bytes: the
// text of its blocks, and then its structured content as JSON.
type document struct {
	text       []byte
	structured int // the offset at which that JSON starts
	end        int // and at which all is said, since that JSON often repeats the text
	blocks     []block
}

type block struct {
	raw        []byte // with its text taken out
	start, end int    // equal for a block without text
}

func decode(body []byte) *document {
	d := &document{text: make([]byte, 0, len(body))}
	content, structured := tokens.Parts(body)
	for raw := range wire.Elements(content) {
		start := len(d.text)
		d.text = tokens.AppendBlock(d.text, raw)
		if len(d.text) > start {
			raw = withText(raw, wire.Quote(""))
		}
		d.blocks = append(d.blocks, block{raw, start, len(d.text)})
	}
	d.structured = len(d.text)
	if structured != nil {
		d.text = append(d.text, structured...)
		d.blocks = append(d.blocks, block{call.TextBlock(""), d.structured, len(d.text)})
	}
	d.end = len(d.text)
	if text := d.text[:d.structured]; structured != nil && (wraps(structured, text) || bytes.Equal(compact(text), compact(structured))) {
		d.end = d.structured
	}
	return d
}

// wraps reports whether structured content holds text and nothing else.
func wraps(structured, text []byte) bool {
	members := 0
	for _, value := range wire.Members(structured) {
		members++
		if members > 1 || !wire.IsString(value) || !wire.TextIs(value, string(text)) {
			return false
		}
	}
	return members == 1
}

func compact(text []byte) []byte {
	var out bytes.Buffer
	if json.Compact(&out, text) != nil {
		return text
	}
	return out.Bytes()
}

// forQuery gives each block its own lines.
func (d *document) forQuery() (r query.Result) {
	var texts []string
	for _, b := range d.blocks {
		if b.start < b.end && b.end <= d.structured {
			texts = append(texts, string(d.text[b.start:b.end]))
		}
	}
	r.Text, r.Structured, r.Wrapper = strings.Join(texts, "\n"), string(d.text[d.structured:d.end]), string(d.text[d.end:])
	return r
}

// content returns the blocks for the text between two offsets. Images and the
// like come with the first page.
func (d *document) content(from, to int) []byte {
	var blocks [][]byte
	for _, b := range d.blocks {
		start, end := max(b.start, from), min(b.end, to)
		switch {
		case b.start == b.end && from == 0:
			blocks = append(blocks, b.raw)
		case start < end:
			blocks = append(blocks, withText(b.raw, wire.Quote(string(d.text[start:end]))))
		}
	}
	return wire.Array(blocks...)
}

// withText returns a block, or its resource, with another raw text.
func withText(block, text []byte) []byte {
	var members [][]byte
	for key, value := range wire.Members(block) {
		switch {
		case key == "text":
			value = text
		case key == "resource" && wire.IsObject(value):
			value = withText(value, text)
		}
		members = append(members, member(key, value))
	}
	return object(members)
}

func member(key string, value []byte) []byte {
	return slices.Concat(wire.Quote(key), []byte(":"), value)
}

func object(members [][]byte) []byte {
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// pageLength returns how much of text fits in a number of tokens: at least one
// character, and up to the cleanest boundary in the second half of that.
func pageLength(text []byte, limit int) int {
	const mostBytesPerToken = 16
	fits := sort.Search(min(len(text), (limit+1)*mostBytesPerToken), func(n int) bool { return tokens.Text(text[:n+1]) > limit })
	if fits == len(text) {
		return fits
	}
	return cleanEnd(text, fits)
}

func cleanEnd(text []byte, fits int) int {
	for _, boundary := range []string{"\n\n", "\n", ". ", "。", "},", " ", ","} {
		if at := bytes.LastIndex(text[fits/2:fits], []byte(boundary)); at >= 0 {
			return fits/2 + at + len(boundary)
		}
	}
	_, first := utf8.DecodeRune(text)
	return max(runeStart(text, fits), first)
}

// runeStart moves an offset back to the start of its character.
func runeStart(text []byte, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}
