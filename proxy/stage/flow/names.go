package flow

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// A name is that of a destination, or one of these and then a URL or a host.
const (
	linkName = "link " // the URL stands there
	siteName = "site " // a page of the host does
)

const (
	maxToken        = 4096
	maxNamesPerText = 32 << 10
	// fileTypes are also top-level domains: plan.md is no host.
	fileTypes = " .md .py .sh .rs .pl .pm .so .cc .ps .tf .ml .mk .sc .rb .zip .mov .java .app .ai .in .ac .am "
)

// hash must resist collisions, or one link could pass for another.
func hash(name string) uint64 {
	sum := sha256.Sum256([]byte(name))
	return binary.LittleEndian.Uint64(sum[:])
}

// reading says what to look for in a text, besides URLs and addresses.
type reading struct {
	base   string // the URL that relative links start from
	words  bool   // whatever could name a host, a repository or a channel
	prompt bool   // URLs with no scheme
}

// namesIn returns the sorted hashes of the names in raw JSON.
func namesIn(raw []byte, how reading) (hashes []uint64) {
	for name := range names(raw, how) {
		hashes = append(hashes, hash(name))
		if len(hashes) == 4*maxNamesPerText {
			break
		}
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	return slices.Clone(hashes[:min(len(hashes), maxNamesPerText)])
}

func names(raw []byte, how reading) iter.Seq[string] {
	return func(yield func(string) bool) {
		var found []string
		isTarget := false
		for token := range tokens(raw) {
			found = how.appendNames(found[:0], token, isTarget)
			isTarget = how.base != "" && slices.Contains([]string{"](", "href=", "/url:"}, string(token))
			for _, name := range found {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// links yields the names of the URLs in raw JSON. It reads only the words that may
// hold "://", since an argument can be a whole file.
func links(raw []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		words := bytes.SplitSeq(raw, []byte(" "))
		if !bytes.Contains(raw, []byte(`\u003a`)) && !bytes.Contains(raw, []byte(`\u003A`)) {
			words = wordsWithScheme(raw)
		}
		for word := range words {
			for name := range names(word, reading{}) {
				if strings.HasPrefix(name, linkName) && !yield(name) {
					return
				}
			}
		}
	}
}

// wordsWithScheme yields the runs between spaces that have a colon before a slash or an escape of one.
func wordsWithScheme(raw []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := 0; ; {
			colon := bytes.IndexByte(raw[at:], ':')
			if colon < 0 {
				return
			}
			at += colon + 1
			next := bytes.TrimLeft(raw[at:], `\`)
			if !bytes.HasPrefix(next, []byte("/")) && !bytes.HasPrefix(next, []byte("u002")) {
				continue
			}
			start := bytes.LastIndexByte(raw[:at], ' ') + 1
			word, _, _ := bytes.Cut(raw[start:], []byte(" "))
			at = start + len(word)
			if !yield(word) {
				return
			}
		}
	}
}

// tokens yields the runs of raw JSON that no space, quote or bracket breaks, and
// "](" before the target of a link. It reads escapes at any depth of JSON inside JSON.
func tokens(raw []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		token, open := make([]byte, 0, 256), 0
		for at := 0; at <= len(raw); {
			plain := at
			for at < len(raw) && classes[raw[at]]&inToken != 0 {
				at++
			}
			token = append(token, raw[plain:min(at, plain+max(maxToken-len(token), 0))]...)
			char, width := nextChar(raw[at:])
			at += width
			switch {
			case char == '(' && bytes.Contains(token, []byte("/")):
				open++
			case char == ')' && open > 0:
				open--
			case endsToken(token, char, raw[min(at, len(raw)):]):
				if len(token) > 0 && len(token) < maxToken && !yield(token) {
					return
				}
				if char == ']' && at < len(raw) && raw[at] == '(' && !yield([]byte("](")) {
					return
				}
				token, open = token[:0], 0
				continue
			}
			if len(token) < maxToken {
				token = utf8.AppendRune(token, char)
			}
		}
	}
}

func endsToken(token []byte, char rune, rest []byte) bool {
	switch {
	case char == ',':
		return bytes.HasPrefix(rest, []byte("http"))
	case char == '\'':
		return bytes.HasSuffix(token, []byte("="))
	case char < utf8.RuneSelf:
		return classes[char]&inToken == 0
	}
	return unicode.IsSpace(char) || unicode.IsPunct(char) && char != '–'
}

// charClass is what an ASCII character says of the token around it.
type charClass uint8

const (
	inToken    charClass = 1 << iota // it never ends one
	marksLink                        // or an address
	marksPlace                       // a host, a repository or a channel
)

var classes = func() (table [256]charClass) {
	for char := '!'; char < utf8.RuneSelf; char++ {
		if !strings.ContainsRune("\"<>[]()`{}|\\,'", char) {
			table[char] = inToken
		}
	}
	for _, char := range "@:" {
		table[char] |= marksLink
	}
	for _, char := range "./#0123456789" {
		table[char] |= marksPlace
	}
	return table
}()

func classOf(token []byte) (all charClass) {
	for _, char := range token {
		all |= classes[char]
	}
	return all
}

// nextChar returns a space at the end.
func nextChar(raw []byte) (char rune, width int) {
	switch {
	case len(raw) == 0:
		return ' ', 1
	case raw[0] != '\\':
		return utf8.DecodeRune(raw)
	}
	extra := 0
	for extra+1 < len(raw) && raw[extra+1] == '\\' {
		extra++
	}
	char, width = wire.Unescape(raw[extra:])
	return char, extra + width
}

// appendNames adds what one token names. isTarget says that it is where a link leads.
func (how reading) appendNames(found []string, token []byte, isTarget bool) []string {
	if class := classOf(token); !isTarget && class&marksLink == 0 && (!how.words || class&marksPlace == 0) {
		return found
	}
	whole := strings.ReplaceAll(string(token), "&amp;", "&")
	text := strings.TrimLeft(strings.TrimRight(whole, ".,;:!?*_'"), "*_',:")
	scheme := strings.Index(text, "://")
	switch {
	case scheme > 0:
		start := strings.LastIndexFunc(text[:scheme], func(char rune) bool { return !unicode.IsLetter(char) }) + 1
		found = appendLink(found, text[start:])
		if !strings.HasSuffix(whole, text) { // the punctuation may be its own
			found = appendLink(found, whole[strings.Index(whole, text)+start:])
		}
	case strings.Index(text, "@") > 0 && strings.Contains(text, ".") && !strings.Contains(text, "/"):
		for address := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune(",;:", char) }) {
			found = append(found, call.Lower(address))
		}
	case isTarget || how.base != "" && len(text) > 1 && text[0] == '/':
		for _, base := range []string{how.base, how.base + "/"} {
			if link, err := resolve(base, text); err == nil {
				found = appendLink(found, link)
			}
		}
	case len(text) < 3:
	case how.prompt && isHostAndPath(text):
		found = appendLink(found, strings.Replace(strings.TrimPrefix(text, "git@"), ".com:", ".com/", 1))
	case how.prompt && call.Among(call.Lower(path.Ext(text)), fileTypes):
	case how.words || strings.HasPrefix(text, "localhost:") || strings.HasPrefix(text, "127."):
		name, _, _ := strings.Cut(strings.TrimLeft(text, "#@"), "#") // acme/shop#12
		found = append(found, call.Lower(name))
	}
	return found
}

func isHostAndPath(text string) bool {
	host, _, found := strings.Cut(text, "/")
	return found && strings.ContainsAny(strings.Trim(host, "."), ".:") && !call.Among(call.Lower(path.Ext(host)), fileTypes)
}

func resolve(base, reference string) (string, error) {
	from, err := url.Parse("https://" + base)
	if err != nil {
		return "", err
	}
	to, err := from.Parse(reference)
	if err != nil {
		return "", err
	}
	return to.String(), nil
}

// appendLink adds a URL, the shorter ones that say no more than it does, and the repository that it may be in.
func appendLink(found []string, text string) []string {
	d, ok := call.ParseURL(text)
	if !ok {
		return found
	}
	page, _, _ := strings.Cut(d.URL, "#")
	bare, _, _ := strings.Cut(page, "?")
	found = append(found, siteName+d.Name, linkName+d.Name, linkName+d.URL)
	if bare != d.URL {
		found = append(found, linkName+strings.TrimSuffix(page, "/"), linkName+strings.TrimSuffix(bare, "/"))
	}
	if steps := strings.SplitN(bare, "/", 4); len(steps) > 2 {
		found = append(found, call.Lower(strings.Join(steps[:3], "/")))
	} else if d.URL == d.Name {
		found = append(found, d.Name)
	}
	return found
}

// namesOf returns the names by which a text may mention d.
func namesOf(d call.Destination) []string {
	_, place, _ := strings.Cut(d.Name, "/")
	if place != "" {
		return []string{d.Name, place}
	}
	return []string{d.Name}
}
