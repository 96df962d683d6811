package jail

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/call"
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

func ownNames(config *configs.Config) (names []ownName) {
	folder, home := configs.UserDirs().Config, filepath.ToSlash(configs.Resolve("", "~"))
	for _, own := range append(config.OwnPaths(), folder) {
		name := filepath.ToSlash(own)
		if !filepath.IsAbs(own) || localfs.Within(name, "/dev") { // a log may go to /dev/null
			continue
		}
		forms := slices.Compact([]string{name, localfs.Real(name)})
		if rest, ok := strings.CutPrefix(name, home+"/"); ok {
			forms = append(forms, "~/"+rest, "$HOME/"+rest, "${HOME}/"+rest)
		}
		for _, form := range forms {
			names = append(names, ownName{flatten([]byte(form)), own, own == folder && !slices.Contains(config.OwnPaths(), own)})
		}
	}
	return names
}

// quotesOwn looks for spine's own paths inside the text of a call, such as SQL
// or a command, and returns the problem or "". A file's content may name them.
func (p *profile) quotesOwn(c *call.Call, current *settings) string {
	if !maySeparate(c.Args) {
		return ""
	}
	var buffer [512]byte
	text := buffer[:0]
	for s := range wire.Strings(c.Args) {
		literal := c.Args[s.Start:s.End]
		if p.writesFile && (s.Key == nil || !p.role(s.Key).runs) || !maySeparate(literal) {
			continue
		}
		text = flatten(wire.AppendText(slices.Grow(text[:0], len(literal)), literal))
		for _, name := range current.bounds().names {
			if name.in(text) {
				return fmt.Sprintf("its text names %q, which %s", name.path, ownProblem)
			}
		}
	}
	return ""
}

// maySeparate reports whether JSON has a slash, or an escape that may be one.
func maySeparate(raw []byte) bool {
	return bytes.IndexByte(raw, '/') >= 0 || bytes.IndexByte(raw, '\\') >= 0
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
