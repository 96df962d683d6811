package access

import (
	"bytes"
	"cmp"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// part is what a parameter says about where a call goes.
type part uint8

const (
	payload   part = iota // nothing: it is what goes there
	setting               // nothing, and it carries no data either
	method                // of HTTP
	recipient             // whom the call is for
	copied                // who else gets it
	sender                // or someone else whom the call only names
	location              // a URL
	hostname
	channel
	owner // of a repository
	repository
	executed // code to run
)

// partOf goes by the last word of a name that says more than "id" or "list".
func partOf(key string, schema []byte) part {
	words := call.Words(key)
	for len(words) > 1 && call.Among(words[len(words)-1], " id ids name names list slug full jid key ") {
		words = words[:len(words)-1]
	}
	last := words[max(0, len(words)-1):]
	is := func(list string) bool { return call.AnyAmong(last, list) }
	switch {
	case is(" method verb "):
		return method
	case is(" url urls uri uris link links href endpoint webhook website dsn ") || key == "connectionString" || key == "connection_string" || wire.TextIs(wire.Get(schema, "format"), "uri"):
		return location
	case call.AnyAmong(words, " cc bcc "):
		return copied
	case call.AnyAmong(words, " from sender author committer account assignee assignees reporter ") || key == "user_google_email":
		return sender
	case is(" to recipient recipients receiver attendee attendees invitees participants guests phone ") || call.AnyAmong(words[:min(1, len(words))], " to recipient phone "):
		return recipient
	case is(" host hosts hostname domain ") && len(words) <= 2 && !call.AnyAmong(words, " include exclude "):
		return hostname
	case is(" channel channels chat room conversation topic bucket "):
		return channel
	case is(" owner workspace "):
		return owner
	case is(" repo repository project "):
		return repository
	case is(" code script function expression input chars "):
		return executed
	case wire.Get(schema, "enum") != nil || is(" format formats type mode action prompt question selector until timeout tags depth language lang"+
		" locale section heading objective instructions schema index context accept ") && !call.AnyAmong(words, " body data "):
		return setting
	}
	return payload
}

// field is a string or a number in a call's arguments.
type field struct {
	role
	top    string // the argument that holds it
	key    string // the nearest name around it
	text   string
	number bool
}

// fields returns what value holds, at any depth.
func (r *reader) fields(found []field, value []byte, at field, encodings int) []field {
	switch {
	case wire.IsObject(value):
		for key, member := range wire.Members(value) {
			inner := field{role: r.role(wire.Quote(key)), top: cmp.Or(at.top, key), key: key}
			if at.top != "" && (inner.part == setting || inner.part == method) && at.part == payload && !call.Among(call.Lower(key), " accept content-type ") {
				inner.part = payload
			} else if at.top != "" && at.part == setting && inner.part == payload {
				inner.part = setting
			}
			found = r.fields(found, member, inner, encodings)
		}
	case wire.IsArray(value):
		for element := range wire.Elements(value) {
			found = r.fields(found, element, at, encodings)
		}
	case wire.IsString(value) && r.isPlainProse(at, value):
		at.text = "…"
		found = append(found, at)
	case wire.IsString(value):
		at.text = strings.TrimSpace(wire.Text(value))
		// Python servers decode a list or an object that arrives as a string.
		if encodings > 0 && at.kind != prose && at.text != "" && strings.Contains("[{", at.text[:1]) && wire.Check([]byte(at.text)) == nil {
			return r.fields(found, []byte(at.text), at, encodings-1)
		}
		if at.text != "" {
			found = append(found, at)
		}
	case !wire.IsAbsent(value):
		at.text, at.number = string(value), true
		found = append(found, at)
	}
	return found
}

// isPlainProse reports whether a raw string is long, and only its presence matters, so that it need not be decoded.
func (r *reader) isPlainProse(at field, raw []byte) bool {
	const long = 1024
	return len(raw) > long && at.kind == prose && at.part == payload && !r.ruled && (r.writesFile || !mayHoldImage(raw) && !wire.EscapesASCII(raw))
}

func mayHoldImage(text []byte) bool {
	return bytes.Contains(text, []byte("![")) || bytes.Contains(text, []byte("<i")) || bytes.Contains(text, []byte("<I"))
}
