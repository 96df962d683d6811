package tokens

import (
	"bytes"
	"slices"

	"spine/configs/clients"
	"spine/proxy/wire"
)

// Parts returns the content of a raw result, and its structured content or nil.
func Parts(body []byte) (content, structured []byte) {
	for key, value := range wire.Members(body) {
		switch {
		case key == "content":
			content = value
		case key == "structuredContent" && !wire.IsAbsent(value):
			structured = value
		}
	}
	return content, structured
}

// AppendBlock appends the text of a raw content block, which may be that of its resource.
func AppendBlock(text, block []byte) []byte {
	for key, value := range wire.Members(block) {
		switch key {
		case "text":
			text = wire.AppendText(text, value)
		case "resource":
			text = wire.AppendText(text, wire.Get(value, "text"))
		}
	}
	return text
}

// Shown returns the text that a client takes from a raw result, before it cuts any.
func Shown(client clients.Context, body []byte) []byte {
	content, structured := Parts(body)
	if client.Structured && structured != nil {
		return structured
	}
	text := make([]byte, 0, len(content))
	for block := range wire.Elements(content) {
		text = AppendBlock(text, block)
	}
	if !client.Text && len(structured) > len(text) {
		return structured
	}
	return text
}

// ResultIn estimates what a client's model gets of a raw result's text.
func ResultIn(client clients.Context, body []byte) int {
	const refusalTokens = 460
	text := Shown(client, body)
	switch {
	case client.RefusedResult > 0 && len(text) > client.RefusedResult:
		return refusalTokens
	case client.MaxResult == 0:
		return Text(text) + escapes(text)
	case len(text) > client.MaxResult:
		text = slices.Concat(text[:client.KeptResult/2], text[len(text)-client.KeptResult/2:])
	}
	total := escapes(text)
	for piece := range slices.Chunk(text, 512) { // none is sampled, since a saving is a difference
		total += Text(piece)
	}
	return total
}

// escapes returns what line ends and tabs add where the model is shown their escapes, as in structured content.
func escapes(text []byte) int {
	return bytes.Count(text, []byte(`\n`)) + bytes.Count(text, []byte(`\t`))/2
}

// ToolIn estimates a raw definition as a client sends it.
func ToolIn(client clients.Context, definition []byte) int {
	if schema := wire.Get(definition, "inputSchema"); schema != nil && client.DropsKeywords != nil {
		definition = wire.Set(definition, "inputSchema", withoutKeywords(schema, client.DropsKeywords, 0))
	}
	return Tool(definition) + client.ToolOverhead
}

// ListIn estimates what raw definitions cost a client in each turn, before the model has searched for any.
func ListIn(client clients.Context, definitions [][]byte) (total int) {
	const prefix = 6 // mcp__spine__, and the line's end
	for _, definition := range definitions {
		switch {
		case !client.Defers:
			total += ToolIn(client, definition)
		case client.Names:
			total += prefix + Literal(wire.Get(definition, "name"))
		}
	}
	return total
}

func withoutKeywords(schema []byte, keywords []string, depth int) []byte {
	const maxDepth = 16
	if depth > maxDepth || !wire.IsObject(schema) && !wire.IsArray(schema) {
		return schema
	}
	var elements [][]byte
	for element := range wire.Elements(schema) {
		elements = append(elements, withoutKeywords(element, keywords, depth+1))
	}
	if wire.IsArray(schema) {
		return wire.Array(elements...)
	}
	kept := wire.Object{}
	for key, value := range wire.Members(schema) {
		if wire.IsObject(value) && key != "propertyNames" || !slices.Contains(keywords, key) { // an object is a parameter of that name
			kept[key] = wire.Raw(withoutKeywords(value, keywords, depth+1))
		}
	}
	return wire.Marshal(kept)
}
