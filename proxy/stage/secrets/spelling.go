package secrets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"spine/proxy/wire"
)

// A secret is kept as it was written, escapes and all. In a place like the one
// that it came from it goes back so. Anywhere else it is decoded, and encoded
// again for the new place, provided that both steps are beyond doubt.

// spell returns the secret as a place must hold it, or false if that is not sure.
// inFile says that the file being written has the secret as it was read.
func (s *secret) spell(to place, inFile bool) (string, bool) {
	if len(s.places) == 0 || slices.Contains(s.places, to) {
		return s.value, true
	}
	for _, from := range s.places {
		oneFormat := from.format == to.format || inFile && (from.format == unknownFormat || to.format == unknownFormat)
		if from.syntax != to.syntax || !oneFormat {
			continue
		}
		text := nest(s.value, from.depth, 0)
		if !strings.Contains(text, "\n") || !to.needsMargin(from.margin) {
			return nest(s.value, from.depth, to.depth), true
		}
		if text, ok := replaceMargin(text, from.margin, to.margin); ok {
			return nest(text, 0, to.depth), true
		}
	}
	for _, from := range s.places {
		if meaning, ok := from.decode(nest(s.value, from.depth, 0)); ok {
			text, ok := to.encode(meaning)
			return nest(text, 0, to.depth), ok
		}
	}
	return "", false
}

// readsAlike reports whether a value means the same in every place.
func readsAlike(value string) bool { return only(value, "_-.") && !isTyped(value) }

// only reports whether a text has nothing but letters, digits and these symbols.
func only(text, symbols string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool {
		return char < 0x80 && !isAlnum(byte(char)) && !strings.ContainsRune(symbols, char)
	})
}

// isTyped reports whether YAML reads a text without quotes as something else than a string.
func isTyped(text string) bool {
	_, notFloat := strconv.ParseFloat(text, 64)
	_, notInteger := strconv.ParseInt(text, 0, 64)
	return notFloat == nil || notInteger == nil || strings.Trim(text, "0123456789_-+.:TZeE") == "" ||
		slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off", "~", ".inf", ".nan", "<<", "="}, strings.ToLower(text))
}

// nest takes a text from inside so many JSON strings to inside so many.
func nest(text string, from, to int) string {
	for ; from < to; from++ {
		text = escape(text)
	}
	for ; from > to; from-- {
		text = wire.Text([]byte(`"` + text + `"`))
	}
	return text
}

// escape returns text as the inside of a JSON string.
func escape(text string) string {
	literal := wire.Quote(text)
	return string(literal[1 : len(literal)-1])
}

// needsMargin reports whether the later lines of a secret must follow a margin that was another.
func (p place) needsMargin(was string) bool {
	return p.format == yamlFormat || p.block == literalBlock || p.block == foldedBlock || strings.TrimSpace(p.margin) != strings.TrimSpace(was)
}

// replaceMargin gives the later lines of a text another margin. It fails if one lacks the old.
func replaceMargin(text, old, margin string) (string, bool) {
	lines := strings.Split(text, "\n")
	for i, line := range lines[1:] {
		rest, ok := strings.CutPrefix(line, old)
		if ok && strings.TrimSpace(rest) != "" {
			lines[i+1] = margin + rest
		} else if strings.TrimSpace(line) != strings.TrimSpace(old) && strings.TrimSpace(line) != "" {
			return "", false
		}
	}
	return strings.Join(lines, "\n"), true
}

// dialect is the format by which to read a place. Where the file's name tells
// none, or a block of YAML holds another file, the sign before a bare value does.
func (p place) dialect() format {
	if p.format != unknownFormat && p.block != literalBlock && p.block != foldedBlock {
		return p.format
	}
	switch strings.TrimSpace(p.lead) {
	case ":", "-", "[", ",":
		return yamlFormat
	case "=":
		return dotenvFormat
	case ">":
		return xmlFormat
	}
	return unknownFormat
}

// isLiteral reports whether a text reads as itself in a place.
func (p place) isLiteral(text string) bool {
	f := p.dialect()
	lacks := func(special string) bool { return !strings.ContainsAny(text, special) }
	switch {
	case p.quotes == "" && p.lead == "" && strings.Contains(p.margin, "#") && !lacks("\n"): // a key that is commented out
		return true
	case p.block == cdata:
		return !strings.Contains(text, "]]") && !strings.HasSuffix(text, "]")
	case f == xmlFormat:
		return lacks("&<\t"+p.quotes) && !strings.Contains(text, "]]>") && (p.quotes == "" || lacks("\n"))
	case p.block == `"""` || p.block == "'''":
		return lacks("\\$" + p.block)
	case p.block == heredoc && !lacks("\\$`"):
		return false
	case len(p.quotes) > 1 || f == yamlFormat && p.embedded:
		return only(text, "_-./+=@")
	case p.quotes == "'" && f == shellFormat:
		return lacks("'")
	case p.quotes == "'" && (f == yamlFormat || f == tomlFormat):
		return lacks("'\n")
	case p.quotes == "'":
		return lacks(`'\`) && !strings.Contains(text, "${") && (f == dotenvFormat || lacks("\n"))
	case p.quotes == `"` && (f == yamlFormat || f == jsonFormat || f == tomlFormat):
		return escape(text) == text
	case p.quotes != "":
		return lacks("\"\\$`") && !strings.Contains(text, "#{") && (f == dotenvFormat || f == shellFormat || lacks("\n"))
	}
	switch f {
	case yamlFormat:
		return strings.IndexByte("?:,[]{}#&*!|>'\"%@`", text[0]) < 0 && lacks("\n\t") && text == strings.TrimSpace(text) &&
			!strings.Contains(text+" ", ": ") && !strings.Contains(text, " #") && !strings.HasPrefix(text, "- ") && (!p.flow || lacks(",[]{}:?"))
	case dotenvFormat:
		return lacks(" \t\n\"'\\$#`")
	case unknownFormat:
		return true
	}
	return only(text, "_-./+=@%^:,")
}

// hasJSONEscapes reports whether a place is a string that takes \", \\ and \n as JSON does.
func (p place) hasJSONEscapes(text string) bool {
	f := p.dialect()
	return p.quotes == `"` && p.block != heredoc && p.block != `"""` && p.block != "'''" &&
		(f == yamlFormat && !p.embedded || f == jsonFormat || f == tomlFormat || f == unknownFormat && !strings.ContainsAny(text, "$`"))
}

func (p place) doublesQuotes(text string) bool {
	f := p.dialect()
	return p.quotes == "'" && !strings.Contains(text, "\n") && (f == yamlFormat && !p.embedded || f == sqlFormat && !strings.Contains(text, `\`))
}

// decode returns what a text means in a place.
func (p place) decode(text string) (meaning string, ok bool) {
	if text == "" {
		return "", false
	}
	if strings.Contains(text, "\n") {
		text, ok = replaceMargin(text, p.margin, "")
		return text, ok && isPEM(text) && p.block != foldedBlock && p.isLiteral(text)
	}
	f := p.dialect()
	switch {
	case p.isLiteral(text), p.format == unknownFormat && p.quotes == "" && f != xmlFormat: // as in a log, or in prose
		meaning, ok = text, true
	case p.hasJSONEscapes(text):
		ok = json.Unmarshal([]byte(`"`+text+`"`), &meaning) == nil
	case p.doublesQuotes(text):
		meaning, ok = strings.ReplaceAll(text, "''", "'"), true
	case f == xmlFormat && p.block != cdata:
		meaning, ok = html.UnescapeString(text), true
	case f == dotenvFormat && p.quotes == `"`:
		meaning = strings.ReplaceAll(text, `\n`, "\n")
		ok = isPEM(meaning)
	}
	if ok && p.url {
		unescaped, err := url.PathUnescape(meaning)
		return unescaped, err == nil
	}
	return meaning, ok && meaning != ""
}

// isPEM reports whether a text has the lines of a key and nothing else, such as their numbers.
func isPEM(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		name, _, isHeader := strings.Cut(line, ": ")
		isHeader = isHeader && name != "" && name[0] >= 'A' && only(name, "-") && only(line, "-:, ")
		if !only(line, "+/=") && !isHeader && (!strings.HasPrefix(line, "-----") || !only(line, "- ")) {
			return false
		}
	}
	return true
}

// encode returns the text that has a meaning in a place.
func (p place) encode(meaning string) (text string, ok bool) {
	if p.url {
		meaning = strings.ReplaceAll(url.QueryEscape(meaning), "+", "%20")
	}
	f, lines := p.dialect(), strings.Contains(meaning, "\n")
	inMargin := lines && (p.block == literalBlock || strings.TrimSpace(p.margin) != "")
	switch {
	case lines && p.block == foldedBlock:
		return "", false
	case p.quotes == "" && !p.url && (f == yamlFormat && isTyped(meaning) || f == dotenvFormat && strings.ContainsAny(meaning, "&;|<>()~")):
		return "", false // a shell may read that dotenv file
	case p.isLiteral(meaning) && inMargin:
		return replaceMargin(meaning, "", p.margin)
	case p.isLiteral(meaning):
		return meaning, true
	case p.hasJSONEscapes(meaning):
		return escape(meaning), true
	case p.doublesQuotes(meaning):
		return strings.ReplaceAll(meaning, "'", "''"), true
	case f == xmlFormat && p.block != cdata && !lines:
		return html.EscapeString(meaning), true
	}
	return "", false
}

// String describes a place to the model.
func (p place) String() string {
	switch {
	case p.quotes != "":
		return fmt.Sprintf("inside the quotes %s", strings.Join(strings.Split(p.quotes, ""), " "))
	case p.block != "":
		return fmt.Sprintf("in a block that %s opens", p.block)
	case p.depth > 0 && p.lead == "":
		return "as a string of JSON"
	case p.flow:
		return "without quotes, between brackets"
	}
	return "without quotes, after " + cmp.Or(strings.Replace(strings.TrimSpace(p.lead), "a", "a word", 1), "nothing")
}
