package jail

import (
	"bytes"
	"encoding/pem"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// Names that only hint at a secret. Such a file is judged by what it holds.
const (
	maybeKeys = "*.pem *.key id_*.pub"
	maybeCode = "secrets.{js,mjs,cjs,jsx,vue,svelte,py,rb,rake,php,sh,lua,swift,dart,ex,h,hpp,tf} templates/secrets.{yaml,yml}"

	// maxJudged is the largest file that is read to judge it.
	maxJudged = 1 << 20
)

// suspects match the text that may be a credential under any name, if it mixes digits with letters.
var suspects = sync.OnceValue(func() (p struct{ inCode, inYAML, inSettings *regexp.Regexp }) {
	const quoted = "[\"'`][^\\s\"'`/{}]{8,}[\"'`]"
	p.inCode = regexp.MustCompile(quoted)
	p.inYAML = regexp.MustCompile(quoted + `|(?m)[ "'][A-Za-z0-9+/]{6,}={0,2}["']?\s*$`) // base64, as in a Secret's data
	// Settings are full of names with digits, such as Context7 and a-server@1.2.
	const plain = `[^\s"/{}()]`
	p.inSettings = regexp.MustCompile(`[A-Za-z0-9]{12,}|"(` + plain + `+[A-Z!#%&]|[A-Z]` + plain + `*[@$])` + plain + `*"`)
	return p
})

// isHarmless reports whether a file whose name only hints at a secret has none.
func (b *bounds) isHarmless(name string, folded localfs.Folded) bool {
	isCode := b.maybeCode.Match(folded) != ""
	if !isCode && b.maybeKeys.Match(folded) == "" {
		return false
	}
	content, ok := readSmall(name)
	switch {
	case !isCode:
		return ok && isPublic(content)
	case call.Among(call.Lower(filepath.Ext(name)), " .yaml .yml "):
		return ok && b.holdsNoSecret(content, suspects().inYAML)
	}
	return ok && b.holdsNoSecret(content, suspects().inCode)
}

func (b *bounds) holdsNoSecret(content []byte, suspect *regexp.Regexp) bool {
	return len(b.scanner.Rules().SecretsInText(content).Secrets) == 0 && !slices.ContainsFunc(suspect.FindAll(content, -1), looksRandom)
}

// readsOwnSettings reports whether a client's own tool only reads a config that
// teams commit, such as .mcp.json, and that holds no secret.
func (b *bounds) readsOwnSettings(c *call.Call, file call.Candidate) bool {
	folded := localfs.Fold(file.Path)
	if c.Phase == call.Whole || c.Effect() != call.Read || b.committed.Match(folded) == "" ||
		b.denied.Match(folded) != "" || localfs.WithinAny(folded, b.own) || b.outside(file.Path) != "" {
		return false
	}
	content, ok := readSmall(file.Path)
	return ok && b.holdsNoSecret(content, suspects().inSettings)
}

// isNewCode reports whether a path is protected only by the name of code that is not written yet.
func (b *bounds) isNewCode(name string) bool {
	_, exists := localfs.StampOf(name)
	folded := localfs.Fold(name)
	return !exists && b.maybeCode.Match(folded) != "" && b.denied.Match(folded) == "" && !localfs.WithinAny(folded, b.own)
}

func readSmall(name string) (content []byte, ok bool) {
	if stamp, _ := localfs.StampOf(name); !stamp.Mode.IsRegular() || stamp.Size > maxJudged {
		return nil, false
	}
	content, err := localfs.Head(name, maxJudged+1)
	return content, err == nil && len(content) <= maxJudged
}

// isPublic reports whether content is certificates or public keys, or a Keynote
// deck. A private key can have any form, so nothing else passes.
func isPublic(content []byte) bool {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if bytes.HasPrefix(content, []byte("PK\x03\x04")) {
		return true
	}
	if kind, _, _ := strings.Cut(string(content), "-"); call.Among(kind, " ssh ecdsa sk ") {
		return !bytes.Contains(bytes.TrimSpace(content), []byte("\n"))
	}
	blocks := 0
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if !strings.Contains(block.Type, "CERTIFICATE") && !strings.Contains(block.Type, "PUBLIC") &&
			!strings.HasSuffix(block.Type, "PARAMETERS") && block.Type != "X509 CRL" {
			return false
		}
		blocks++
	}
	return blocks > 0 && blocks == bytes.Count(content, []byte("-----BEGIN"))
}

// looksRandom reports whether text mixes letters with digits or ends as base64 does, unlike the name of a variable.
func looksRandom(text []byte) bool {
	mixed := bytes.ContainsAny(text, "0123456789") || bytes.HasSuffix(bytes.TrimRight(text, " \t\r\n\"'"), []byte("="))
	return mixed && !bytes.Equal(text, bytes.ToUpper(text))
}
