// Package tokens estimates what text costs a model, close to the o200k
// encoding and fast enough to run on every call. It keeps no state.
package tokens

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // the sizes of images are read from their headers
	_ "image/jpeg"
	_ "image/png"

	"spine/proxy/wire"
)

// Models charge for an image by its area, and scale a large one down.
const (
	pixelsPerToken = 750
	smallestImage  = 85
	largestImage   = 1600
)

// Text estimates the tokens of plain text.
func Text(text []byte) int { return estimate(text, false) }

// Literal estimates the tokens of the text in a raw JSON string.
func Literal(literal []byte) int {
	if !wire.IsString(literal) {
		return 0
	}
	return estimate(literal[1:len(literal)-1], true)
}

// Result estimates what a raw result costs the model that reads it. A client
// shows either the text or the structured content, so the larger one counts.
func Result(body []byte) int {
	var text, structured, media int
	var section []byte
	var start int
	leave := func(end int) {
		if string(section) == `"structuredContent"` {
			structured = Text(body[start:end])
		}
	}
	for s := range wire.Strings(body) {
		literal := body[s.Start:s.End]
		if s.IsKey {
			if s.Depth == 1 {
				leave(s.Start)
				// Behind the content and with no _meta to come, it is nearly all that is left.
				last := string(literal) == `"structuredContent"` && string(section) == `"content"` && !bytes.Contains(body[s.End:], []byte(`_meta"`))
				section, start = literal, s.End
				if last {
					break
				}
			}
			continue
		}
		switch string(section) {
		case `"structuredContent"`, `"_meta"`, `"resultType"`:
			continue
		}
		switch string(s.Key) {
		case `"type"`, `"mimeType"`, `"role"`:
		case `"data"`, `"blob"`:
			media += encoded(literal)
		default:
			text += Literal(literal)
		}
	}
	leave(len(body))
	return max(text, structured) + media
}

// Tool estimates what a raw tool definition costs in each turn: clients give
// the model its name, its description and its input schema.
func Tool(definition []byte) int {
	const punctuation = 8 // the three keys, and what stands around them
	total := punctuation
	for key, value := range wire.Members(definition) {
		switch key {
		case "name", "description":
			total += Literal(value)
		case "inputSchema":
			total += Text(value)
		}
	}
	return total
}

// encoded estimates a raw string of base64. What has no readable size, such as
// audio, counts as a large image, unless it is short.
func encoded(literal []byte) int {
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(literal[1:])))
	if err != nil {
		return min(len(literal)/4, largestImage)
	}
	return min(max(size.Width*size.Height/pixelsPerToken, smallestImage), largestImage)
}
