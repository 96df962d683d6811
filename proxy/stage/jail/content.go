package jail

import (
	"bytes"
	"encoding/pem"
	"regexp"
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

// randomLiteral matches quoted text that may be a credential under any name.
var randomLiteral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[\"'`][^\\s\"'`/{}]{8,}[\"'`]") })

// isHarmless reports whether a file whose name only hints at a secret has none.
func (b *bounds) isHarmless(name string, folded localfs.Folded) bool {
	isCode := b.maybeCode.Match(folded) != ""
	if !isCode && b.maybeKeys.Match(folded) == "" {
		return false
	}
	content, ok := readSmall(name)
	if !isCode {
		return ok && isPublic(content)
	}
	return ok && b.holdsNoSecret(content)
}

func (b *bounds) holdsNoSecret(code []byte) bool {
	return len(b.scanner.Rules().SecretsInText(code).Secrets) == 0 && !hasRandomLiteral(code)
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
	return ok && b.holdsNoSecret(content)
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

// hasRandomLiteral looks for a string that mixes digits with letters, as no name of a variable does.
func hasRandomLiteral(code []byte) bool {
	for _, literal := range randomLiteral().FindAll(code, -1) {
		if bytes.ContainsAny(literal, "0123456789") && !bytes.Equal(literal, bytes.ToUpper(literal)) {
			return true
		}
	}
	return false
}
