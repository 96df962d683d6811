package secrets

import (
	"encoding/json"
	"path"
	"regexp"
	"strings"
	"sync"

	"spine/proxy/scan"
	"spine/proxy/wire"
)

// format is the language of a text, as far as its quoting goes.
type format uint8

const (
	unknownFormat format = iota
	yamlFormat
	jsonFormat
	tomlFormat
	dotenvFormat
	shellFormat
	xmlFormat
	sqlFormat
)

// formatOfFile goes by the name.
func formatOfFile(name string) format {
	name = strings.ToLower(path.Base(strings.ReplaceAll(name, `\`, "/")))
	switch path.Ext(name) {
	case ".yaml", ".yml":
		return yamlFormat
	case ".json", ".jsonc", ".jsonl", ".ipynb":
		return jsonFormat
	case ".toml":
		return tomlFormat
	case ".env":
		return dotenvFormat
	case ".sh", ".bash", ".zsh", ".bashrc", ".zshrc", ".profile", ".bash_profile", ".envrc":
		return shellFormat
	case ".xml", ".plist", ".csproj", ".html", ".svg":
		return xmlFormat
	case ".sql":
		return sqlFormat
	}
	if strings.HasPrefix(name, ".env.") {
		return dotenvFormat
	}
	return unknownFormat
}

// syntax is what decides how the characters at a place are read.
type syntax struct {
	quotes   string // those that are open, outermost first, each behind any prefix such as r
	embedded bool   // the first of them opens in the middle of a value
	block    string // the construct of several lines around it, or ""
	lead     string // without quotes: the sign before it, and a space if one is between
	flow     bool   // without quotes: it is between brackets, as in YAML's {a: b}
	url      bool   // it is the password of a URL, or in its query
}

// The blocks, besides triple quotes.
const (
	literalBlock  = "|"
	foldedBlock   = ">"
	heredoc       = "<<"
	quotedHeredoc = "<<'"
	cdata         = "<![CDATA["
)

// place is where a placeholder stands in a text.
type place struct {
	syntax
	format format
	depth  int    // the JSON strings around the text that syntax describes
	margin string // the indent and comment marks that open its line
}

const maxDepth = 4

// placesIn returns the place of each scan.PlaceholderPrefix in a text.
func placesIn(text string, f format, depth int) (places []place) {
	var raw []byte
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		raw = []byte(trimmed)
	}
	if depth == maxDepth || !json.Valid(raw) {
		l := lexer{format: f, depth: depth}
		left := strings.LastIndex(text, scan.PlaceholderPrefix)
		for line := range strings.Lines(text) {
			if left < 0 {
				break
			}
			l.line(line)
			left -= len(line)
		}
		return l.places
	}
	if f == jsonFormat {
		f = unknownFormat
	}
	for literal := range wire.Strings(raw) {
		written := raw[literal.Start:literal.End]
		if count := strings.Count(string(written), scan.PlaceholderPrefix); count > 0 {
			places = append(places, placesIn(wire.Text(written), f, depth+1)[:count]...)
		}
	}
	return places
}

// lexer follows the quoting that config files, shells and programs have in
// common. It is the same for all, since a diff or a search shows no file's name.
type lexer struct {
	format format
	depth  int
	places []place

	block  string
	closer string // the text that ends the block, or "" if a smaller indent does
	indent int    // of the line that opened it
	flow   int    // open brackets
}

var (
	blockHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[:-]\s+(?:[!&]\S+\s+)*([|>])[-+\d]{0,2}\s*(?:#.*)?\s*$`)
	})
	heredocHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^<])<<-? ?(['"\\]?)([A-Z]\w*)`) })
)

func (l *lexer) line(line string) {
	content := strings.TrimSpace(line)
	indent := 0
	for indent < len(line) && (line[indent] == ' ' || line[indent] == '\t') {
		indent++
	}
	if l.closer == "" && content != "" && indent <= l.indent || strings.HasPrefix(l.block, heredoc) && content == l.closer {
		l.block, l.closer = "", ""
	}
	l.characters(line)
	if l.block != "" || !mayOpenBlock(content) {
		return
	}
	if header := blockHeader().FindStringSubmatch(line); header != nil {
		l.block, l.indent = header[1], indent
	} else if header := heredocHeader().FindStringSubmatch(line); header != nil {
		l.block, l.closer = heredoc, header[2]
		if header[1] != "" {
			l.block = quotedHeredoc
		}
	}
}

// mayOpenBlock spares most lines the two expressions.
func mayOpenBlock(content string) bool {
	if strings.Contains(content, heredoc) {
		return true
	}
	content = strings.TrimRight(content, "-+0123456789")
	hasComment := strings.Contains(content, "#") && strings.ContainsAny(content, "|>")
	return hasComment || strings.HasSuffix(content, literalBlock) || strings.HasSuffix(content, foldedBlock)
}

func (l *lexer) characters(line string) {
	if !matters(line) {
		return
	}
	margin := line[:len(line)-len(strings.TrimLeft(line, " \t#/;>+*"))]
	var s syntax
	last := byte(0) // the last character that is no space
	inURL := false
	for at := len(margin); at < len(line); at++ {
		char := line[at]
		switch {
		case char == 'S' && strings.HasPrefix(line[at:], scan.PlaceholderPrefix):
			here := s
			here.block, here.url = l.block, inURL && (last == ':' || last == '=')
			if s.quotes == "" {
				here.lead, here.flow = leadOf(last, line[:at]), l.flow > 0
			}
			l.places = append(l.places, place{here, l.format, l.depth, strings.Clone(margin)})
		case isAlnum(char):
		case char == ' ' || char == '\t':
			inURL = false
			continue
		case char == '\\' && !strings.HasPrefix(s.quotes, "'") && !strings.HasPrefix(line[at+1:], scan.PlaceholderPrefix):
			at++
		case s.quotes == "" && (char == '"' || char == '\'' || char == '<' || char == ']') && l.delimitsBlock(line[at:]):
			at += len(`"""`) - 1
		case char == '"' || char == '\'' || char == '`':
			s.quote(char, last, line[:at])
			inURL = false
		case s.quotes == "" && (char == '{' || char == '[') && opensValue(last):
			l.flow++
		case s.quotes == "" && (char == '}' || char == ']'):
			l.flow = max(l.flow-1, 0)
		default:
			inURL = inURL || char == '/' && strings.HasSuffix(line[:at+1], "://")
		}
		last = char
	}
}

// matters reports whether a line may have a placeholder, a bracket or triple quotes.
// The others leave nothing open for the lines that follow.
func matters(line string) bool {
	for at := range len(line) {
		switch line[at] {
		case '{', '}', '[', ']':
			return true
		case '"', '\'':
			if at > 0 && line[at-1] == line[at] {
				return true
			}
		}
	}
	return strings.Contains(line, scan.PlaceholderPrefix)
}

// delimitsBlock opens or closes the triple quotes or the CDATA section that text starts with.
func (l *lexer) delimitsBlock(text string) bool {
	switch {
	case l.block == "" && (strings.HasPrefix(text, `"""`) || strings.HasPrefix(text, "'''") && l.format != yamlFormat && l.format != sqlFormat):
		l.block, l.closer = text[:3], text[:3]
	case l.block == "" && strings.HasPrefix(text, cdata):
		l.block, l.closer = cdata, "]]>"
	case len(l.closer) == 3 && !strings.HasPrefix(l.block, heredoc) && strings.HasPrefix(text, l.closer):
		l.block, l.closer = "", ""
	default:
		return false
	}
	return true
}

func opensValue(last byte) bool { return last == 0 || strings.IndexByte(":-[{,", last) >= 0 }

func leadOf(last byte, before string) string {
	switch {
	case last == 0:
		return ""
	case isAlnum(last):
		last = 'a'
	}
	if strings.HasSuffix(before, " ") {
		return string(last) + " "
	}
	return string(last)
}

// quote opens or closes one. An apostrophe inside a word does neither.
func (s *syntax) quote(char, last byte, before string) {
	if open := strings.IndexByte(s.quotes, char); open >= 0 {
		s.quotes = strings.TrimRight(s.quotes[:open], stringPrefixes)
		s.embedded = s.embedded && s.quotes != ""
		return
	}
	word := len(before) - len(strings.TrimRightFunc(before, func(r rune) bool { return r < 0x80 && isAlnum(byte(r)) }))
	if char == '\'' && word > 1 || len(s.quotes) > 8 {
		return
	}
	if s.quotes == "" {
		s.embedded = !opensValue(last)
	}
	if word <= 1 && before != "" && strings.IndexByte(stringPrefixes, before[len(before)-1]) >= 0 {
		s.quotes += before[len(before)-1:]
	}
	s.quotes += string(char)
}

// stringPrefixes change what a quote means, as in r"…" and $'…'.
const stringPrefixes = "rRfFE$@"

func isAlnum(char byte) bool {
	return char >= '0' && char <= '9' || char|0x20 >= 'a' && char|0x20 <= 'z'
}
