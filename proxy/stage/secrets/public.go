package secrets

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
)

// The functions here tell what the scanner finds, but the model needs as it is.
// The trail masks it all the same.

// isPublic reports whether a secret in a result is to stay.
func (m *masking) isPublic(text []byte, found scan.Secret, value string) bool {
	// What the schema itself spells out, as in an enum, is no secret.
	return m.schema != nil && bytes.Contains(m.schema, wire.Quote(value)) || signsLink(text, found.Span) ||
		found.Basis == scan.ByValue && m.isFileName(text, found.Span, value)
}

// isFileName reports whether a password that is known by its value stands here
// as the name of a file or folder, as when it is the project's name.
func (m *masking) isFileName(text []byte, at scan.Span, value string) bool {
	if strings.Contains(m.project, value) || slices.ContainsFunc(m.paths, func(path string) bool { return strings.Contains(path, value) }) {
		return true
	}
	if strings.ContainsAny(value, "/\\\n") {
		return false
	}
	const separators = " \t\n\"'`:,=()[]<>"
	start := max(at.Start-maxLink, 0)
	start += bytes.LastIndexAny(text[start:at.Start], separators) + 1
	rest := text[at.End:min(at.End+256, len(text))]
	end := at.End + len(rest) - len(bytes.TrimLeftFunc(rest, func(char rune) bool { return !strings.ContainsRune(separators+`/\`, char) }))
	name := string(text[start:end])
	if _, line, ok := cutLast(name, `\n`); ok {
		name = line
	}
	for _, folder := range append([]string{""}, m.paths[:min(len(m.paths), 4)]...) {
		if path := filepath.Join(folder, name); filepath.IsAbs(path) {
			if _, err := os.Lstat(path); err == nil {
				return true
			}
		}
	}
	inPath := at.Start > start && text[at.Start-1] == '/' || bytes.HasPrefix(rest, []byte("/")) || bytes.HasSuffix(text[:at.Start], []byte(`\\`))
	return inPath && len(value) <= 32 && !strings.HasPrefix(name, "//") && !scan.Generated([]byte(value))
}

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

// signedLinks are the links whose query opens one object for a short time.
var signedLinks = [...]struct{ marks, parameters string }{
	{"X-Amz-Signature= X-Amz-Expires=", "X-Amz-Signature X-Amz-Credential X-Amz-Security-Token"},
	{"X-Goog-Signature= X-Goog-Expires=", "X-Goog-Signature X-Goog-Credential"},
	{"Signature= Expires=", "Signature AWSAccessKeyId OSSAccessKeyId x-amz-security-token security-token"}, // S3's older form, CloudFront and their like
	{"Signature= Policy= Key-Pair-Id=", "Signature Policy"},
	{"sig= se= sr=b", "sig"}, // one Azure blob
	{"/storage/v1/object/sign/", "token"},
	{".githubusercontent.com/", "token jwt"},
}

const maxLink = 4 << 10

// signsLink reports whether a span is part of the signature of such a link.
func signsLink(text []byte, at scan.Span) bool {
	before := text[max(at.Start-maxLink, 0):at.Start]
	if !bytes.HasSuffix(before, []byte("=")) && !bytes.HasSuffix(before, []byte(`\u003d`)) {
		return false
	}
	const ends = " \t\n\"'<>"
	before = before[bytes.LastIndexAny(before, ends)+1:]
	after := text[at.Start:min(at.End+maxLink, len(text))]
	if end := bytes.IndexAny(after, ends); end >= 0 {
		after = after[:end]
	}
	plain := strings.NewReplacer(`\\u0026`, "&", `\u0026`, "&", "&amp;", "&", `\u003d`, "=", `\/`, "/")
	_, head, isLink := cutLast(plain.Replace(string(before)), "://")
	if !isLink || strings.Contains(head, `\n`) {
		return false
	}
	tail, _, _ := strings.Cut(plain.Replace(string(after)), `\n`)
	parameter, _ := url.QueryUnescape(strings.TrimSuffix(head[strings.LastIndexAny(head, "?&")+1:], "="))
	for _, link := range signedLinks {
		lacks := func(mark string) bool { return !strings.Contains(head+tail, mark) }
		if call.Among(parameter, " "+link.parameters+" ") && !slices.ContainsFunc(strings.Fields(link.marks), lacks) {
			return true
		}
	}
	return false
}
