package widget

import (
	"encoding/json"
	"errors"
	"strings"

	"spine/themes"
)

const (
	// maxIndent keeps deeply nested values on the screen.
	maxIndent = 12
	// maxIndented is the longest text that is worth a line for each of its values.
	maxIndented = 4 << 20
)

// JSON indents and highlights a value, or an excerpt of one, and writes strings
// of several lines as such. Other text is returned as it is. Nothing is left out.
func JSON(text string) Block {
	if len(text) > maxIndented {
		return Block{Text(themes.Plain, text)}
	}
	if !beginsAsJSON(text) {
		return Lines(themes.Plain, text)
	}
	var p jsonPrinter
	p.newLine()
	for text = strings.TrimSpace(text); text != ""; {
		text = strings.TrimLeft(text[p.token(text):], " \t\r\n")
	}
	return p.lines
}

// beginsAsJSON allows for a mark where an excerpt was cut.
func beginsAsJSON(text string) bool {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return false
	}
	syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage)))
	return !bad || syntax.Offset > int64(max(len(text)-len("…"), 8))
}

type jsonPrinter struct {
	lines Block
	depth int
}

func (p *jsonPrinter) indent() string { return strings.Repeat("  ", clamp(p.depth, maxIndent)) }
func (p *jsonPrinter) newLine()       { p.lines = append(p.lines, Hanging(themes.Rule, p.indent())) }

func (p *jsonPrinter) add(role themes.Role, text string) {
	last := &p.lines[len(p.lines)-1]
	*last = append(*last, Text(role, text)...)
}

// token prints the first token of text, and returns its length.
func (p *jsonPrinter) token(text string) int {
	switch text[0] {
	case '{', '[':
		if strings.HasPrefix(text, "{}") || strings.HasPrefix(text, "[]") {
			p.add(themes.Muted, text[:2])
			return 2
		}
		p.add(themes.Muted, text[:1])
		p.depth++
		p.newLine()
	case '}', ']':
		p.depth--
		p.newLine()
		p.add(themes.Muted, text[:1])
	case ',':
		p.add(themes.Muted, ",")
		p.newLine()
	case ':':
		p.add(themes.Muted, ": ")
	case '"':
		end := quoteEnd(text, true)
		p.string(text[:end], strings.HasPrefix(strings.TrimLeft(text[end:], " \t\r\n"), ":"))
		return end
	default:
		end := strings.IndexAny(text, `{}[],:"`)
		if end < 0 {
			end = len(text)
		}
		p.add(themes.Number, strings.TrimSpace(text[:end]))
		return end
	}
	return 1
}

func (p *jsonPrinter) string(token string, isKey bool) {
	var value string
	decoded := json.Unmarshal([]byte(token), &value) == nil
	end := `"`
	if !decoded {
		decoded, end = json.Unmarshal([]byte(token+`"`), &value) == nil, ""
	}
	role := themes.String
	if isKey {
		role = themes.Key
	}
	switch {
	case !decoded || strings.ContainsRune(value, '\ufffd'): // decoding may have replaced something
		p.add(role, token)
	case isKey || !strings.Contains(strings.TrimSuffix(value, "\n"), "\n"):
		p.add(role, `"`+strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`)+end)
	default:
		p.add(role, `"`)
		gutter := Hanging(themes.Rule, p.indent()+"│ ")
		for _, line := range Lines(role, value) {
			p.lines = append(p.lines, gutter.Join(line))
		}
		if strings.HasSuffix(value, "\n") {
			p.newLine()
		}
		p.add(role, end)
	}
}

// quoteEnd returns the length of the quoted string at the start of text, or of text if it never ends.
func quoteEnd(text string, escapes bool) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i + 1
		}
		if escapes && text[i] == '\\' {
			i++
		}
	}
	return len(text)
}
