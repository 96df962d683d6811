package scan

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

// The methods here mask for good, for the trail, logs, the bus and webhooks.
// Those of Scanner mask nothing when scrub_secrets_in_logs is off.

// MaskText masks the secrets in plain text.
func (r *Rules) MaskText(text string) string {
	raw := []byte(text)
	if secrets := r.secretsBefore(raw, len(raw), 0); len(secrets) > 0 {
		return string(Replace(raw, secrets, redacted))
	}
	return text
}

// MaskJSON masks the secrets in a JSON value, which stays valid. Without any,
// it returns value itself.
func (r *Rules) MaskJSON(value []byte) []byte {
	if secrets := r.secretsBefore(value, len(value), inJSON); len(secrets) > 0 {
		return Replace(value, secrets, redacted)
	}
	return value
}

// MaskText is that of Rules, for a log.
func (s *Scanner) MaskText(text string) string {
	if s.plainLogs.Load() {
		return text
	}
	return s.Rules().MaskText(text)
}

// MaskJSON is that of Rules, for a log.
func (s *Scanner) MaskJSON(value []byte) []byte {
	if s.plainLogs.Load() {
		return value
	}
	return s.Rules().MaskJSON(value)
}

// Excerpt returns the start of a JSON value, masked, as valid UTF-8 of at most
// limit bytes and an ellipsis. Its cost does not grow with the rest of value.
func (s *Scanner) Excerpt(value []byte, limit int) string {
	return s.excerpt(value, limit, s.plainLogs.Load())
}

// ResultExcerpt is Excerpt for a result, which the chain may have found clean.
func (s *Scanner) ResultExcerpt(result *call.Result, limit int) string {
	found, current := lastScan(result)
	return s.excerpt(*Payload(result), limit, current && len(found.Secrets) == 0 || s.plainLogs.Load())
}

func (s *Scanner) excerpt(value []byte, limit int, asItIs bool) string {
	end := min(limit, len(value))
	var secrets []Secret
	if !asItIs {
		secrets = s.Rules().secretsBefore(value, min(end+lookBehind, len(value)), inJSON)
	}
	secrets = slices.DeleteFunc(secrets, func(s Secret) bool { return s.Start >= end })
	shown := value[:end]
	if len(secrets) > 0 {
		end = max(end, secrets[len(secrets)-1].End)
		shown = Replace(value[:end], secrets, redacted)
	}
	cut := end < len(value) || len(shown) > limit
	shown = shown[:min(limit, len(shown))]
	if !utf8.Valid(shown) {
		shown = bytes.ToValidUTF8(shown, nil)
	}
	shown = spelledOut(shown)
	if cut {
		return string(shown) + "…"
	}
	return string(shown)
}

// spelledOut writes visible characters in place of their \u escapes, so that
// people can read and search for them. The JSON means the same.
func spelledOut(text []byte) []byte {
	if !bytes.Contains(text, []byte(`\u`)) {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		plain := bytes.IndexByte(text, '\\')
		if plain < 0 {
			return append(out, text...)
		}
		char, width := wire.Unescape(text[plain:])
		if width > 2 && unicode.IsGraphic(char) && char != '"' && char != '\\' && char != utf8.RuneError {
			out = utf8.AppendRune(append(out, text[:plain]...), char)
		} else {
			out = append(out, text[:plain+width]...)
		}
		text = text[plain+width:]
	}
}

func (r *Rules) secretsBefore(text []byte, limit int, in job) []Secret {
	if len(text) < minKnown {
		return nil
	}
	return r.index().find(text, limit, in|forSecrets).Secrets
}

func redacted(s Secret) string { return event.Redacted + s.Kind + "]" }
