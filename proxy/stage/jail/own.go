package jail

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/wire"
)

// ownName is one way to write a path of spine's own, as flatten leaves it.
type ownName struct {
	text []byte
	path string
	// shared is the config's folder, below which a user may keep other things.
	// It covers only what lies directly in it.
	shared bool
}

// ownNames finds spine's own paths inside text.
type ownNames struct {
	names []ownName
	// endings holds how the last name of each path begins. Text that has none
	// of them after a separator, as most has not, need not be decoded.
	endings [][]byte
}

func newOwnNames(config *configs.Config) (o ownNames) {
	paths, home := config.OwnPaths(), filepath.ToSlash(configs.Resolve("", "~"))
	add := func(own string, shared bool) {
		name := filepath.ToSlash(own)
		if !filepath.IsAbs(own) || localfs.Within(name, "/dev") { // a log may go to /dev/null
			return
		}
		forms := slices.Compact([]string{name, localfs.Real(name)})
		if rest, ok := strings.CutPrefix(name, home+"/"); ok {
			forms = append(forms, "~/"+rest, "$HOME/"+rest, "${HOME}/"+rest)
		}
		for _, form := range forms {
			text := flatten([]byte(form))
			o.names = append(o.names, ownName{text, own, shared})
			ending := text[bytes.LastIndexByte(text, '/')+1:]
			if end := bytes.IndexFunc(ending, func(char rune) bool { return char > '~' || char == '"' }); end >= 0 {
				ending = ending[:end] // JSON may write the rest otherwise
			}
			if !o.startsEnding(ending) {
				o.endings = append(o.endings, ending)
			}
		}
	}
	for _, own := range paths {
		add(own, false)
	}
	add(configs.UserDirs().Config, true)
	return o
}

func (o ownNames) startsEnding(raw []byte) bool {
	for _, ending := range o.endings {
		if len(ending) == 0 || len(raw) >= len(ending) && raw[0]|0x20 == ending[0]|0x20 && bytes.EqualFold(raw[:len(ending)], ending) {
			return true
		}
	}
	return false
}

// mayBeIn reports whether raw JSON may name one of the paths.
func (o ownNames) mayBeIn(raw []byte, windows bool) bool {
	follows := func(separator byte) bool {
		for rest := raw; ; {
			at := bytes.IndexByte(rest, separator)
			rest = rest[at+1:]
			if at < 0 || o.startsEnding(rest) {
				return at >= 0
			}
		}
	}
	return follows('/') || windows && follows('\\') || wire.EscapesASCII(raw)
}

// namedIn looks for the paths inside the text of a call, such as SQL or a
// command, and returns the problem or "".
func (o ownNames) namedIn(args []byte, inert func(key []byte) bool, windows bool) string {
	if !o.mayBeIn(args, windows) {
		return ""
	}
	var text []byte
	for s := range wire.Strings(args) {
		literal := args[s.Start:s.End]
		if !o.mayBeIn(literal, windows) || inert(s.Key) {
			continue
		}
		text = flatten(wire.AppendText(slices.Grow(text[:0], len(literal)), literal))
		for _, name := range o.names {
			if name.in(text) {
				return fmt.Sprintf("its text names %q, which %s", name.path, ownProblem)
			}
		}
	}
	return ""
}

// flatten lowers ASCII letters and makes each run of separators one slash, in place.
func flatten(text []byte) []byte {
	size, last := 0, byte(0)
	for _, char := range text {
		if char-'A' < 26 {
			char |= 0x20
		} else if char == '\\' {
			char = '/'
		}
		if char != '/' || last != '/' {
			text[size] = char
			size++
		}
		last = char
	}
	return text[:size]
}

// in reports whether flattened text holds the path, and not as part of another.
func (n ownName) in(text []byte) bool {
	for start := 0; ; start++ {
		offset := bytes.Index(text[start:], n.text)
		if offset < 0 {
			return false
		}
		start += offset
		rest := text[start+len(n.text):]
		if start > 0 && isNameChar(text[start-1]) || nameLength(bytes.TrimPrefix(rest, []byte("."))) > 0 {
			continue
		}
		if !n.shared {
			return true
		}
		// A value that starts with the folder is a path, and is judged as one.
		child := bytes.TrimPrefix(rest, []byte("/"))
		if start > 0 && !bytes.HasPrefix(child[nameLength(child):], []byte("/")) {
			return true
		}
	}
}

func nameLength(text []byte) (length int) {
	for length < len(text) && isNameChar(text[length]) {
		length++
	}
	return length
}

func isNameChar(char byte) bool {
	return char-'a' < 26 || char-'0' < 10 || char == '.' || char == '-' || char == '_' || char >= 0x80
}
