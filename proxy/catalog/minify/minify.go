// Package minify shrinks tool definitions. It works on raw JSON, so key order,
// large numbers and unknown fields stay as they were sent. It keeps no state.
//
// At every level a tool keeps its name, its annotations, and the names, types
// and required lists of its parameters, and its schemas accept whatever they
// accepted before.
package minify

import (
	"bytes"
	"encoding/json"

	"spine/configs"
	"spine/proxy/wire"
)

// The levels above 0, which changes nothing.
const (
	Lossless  = 1 // drops only what says nothing
	Brief     = 2 // shortens descriptions, and drops the prose of parameters
	Signature = 3 // keeps names and types
)

// Tool returns a definition as it is listed at the configured level.
func Tool(definition []byte, cfg configs.Minifier) []byte {
	if cfg.Level < Lossless || !wire.IsObject(definition) {
		return definition
	}
	name := wire.Text(wire.Get(definition, "name"))
	out := append(make([]byte, 0, min(len(definition), 1024)), '{')
	for key, value := range wire.Members(definition) {
		prose := key == "description" && wire.IsString(value)
		if prose && cfg.Level >= Signature {
			if text := caption(wire.Text(value), name, cfg.MaxDescriptionLength); text != "" {
				out = wire.AppendQuote(appendKey(out, key), text)
			}
			continue
		}
		out = appendKey(out, key)
		switch {
		case prose && cfg.Level == Brief:
			out = wire.AppendQuote(out, summary(wire.Text(value), cfg.MaxDescriptionLength))
		case key == "inputSchema":
			out = rewrite(out, survey(value), cfg.Level, name)
		case key == "outputSchema":
			s := survey(value)
			s.findHosts()
			out = rewrite(out, s, cfg.Level, name)
		default:
			out = appendCompact(out, value)
		}
	}
	return append(out, '}')
}

// Full returns all that a definition tells the model, on one line and under
// the name by which it is listed.
func Full(definition []byte, listed string) []byte {
	for _, key := range []string{"icons", "_meta", "execution"} {
		definition = wire.Delete(definition, key)
	}
	return wire.Set(Tool(definition, configs.Minifier{Level: Lossless}), "name", wire.Quote(listed))
}

// appendKey starts a member of the object that out ends in.
func appendKey(out []byte, key string) []byte {
	return append(wire.AppendQuote(appendComma(out), key), ':')
}

// appendComma separates what follows from an earlier member or element.
func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last != '{' && last != '[' {
		return append(out, ',')
	}
	return out
}

func appendCompact(out, value []byte) []byte {
	if !wire.IsObject(value) && !wire.IsArray(value) || !bytes.ContainsAny(value, " \t\r\n") {
		return append(out, value...)
	}
	buffer := bytes.NewBuffer(out)
	if json.Compact(buffer, value) != nil {
		return append(out, value...)
	}
	return buffer.Bytes()
}
