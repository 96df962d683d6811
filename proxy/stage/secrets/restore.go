package secrets

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/store/event"
)

// use is a placeholder in a call.
type use struct {
	placeholder string
	secret      *secret
	inURI       bool   // it is in Call.Target, not in Call.Args
	name        string // of the nearest member around it; empty in a key
	alone       bool   // it is the whole argument, but for a word such as Bearer
}

func (u *use) argument() string {
	switch {
	case u.inURI:
		return "the URI"
	case u.name == "":
		return "the name of an argument"
	}
	return fmt.Sprintf("the argument %.40q", u.name)
}

// restoration is a call with its secrets put back.
type restoration struct {
	args    []byte
	target  string
	uses    []use
	problem string // why no approval can let the call go on, if none can

	call    *call.Call
	session *sessionSecrets
	paths   []string
	files   files
}

// encodedPrefixes are what base64 makes of scan.PlaceholderPrefix, at each of its three offsets.
var encodedPrefixes = [...]string{"U1BJTkVfU0VDUkVU", "UElORV9TRUNSRVRf", "SU5FX1NFQ1JFVF"}

func mayHoldPlaceholder(value []byte) bool {
	return bytes.Contains(value, []byte(scan.PlaceholderPrefix)) || wire.EscapesASCII(value) ||
		slices.ContainsFunc(encodedPrefixes[:], func(prefix string) bool { return bytes.Contains(value, []byte(prefix)) })
}

// restore works out what the server is to get. It returns nil for a call without placeholders.
func restore(c *call.Call) *restoration {
	if !mayHoldPlaceholder(c.Args) && !strings.Contains(c.Target, scan.PlaceholderPrefix) {
		return nil
	}
	r := &restoration{args: c.Args, call: c, session: call.State[sessionSecrets](c.Session), paths: c.Access.Paths(), files: files{}}
	r.target = r.text(c.Target, use{inURI: true}, surroundings{})

	var literals []wire.String
	var texts []string
	for literal := range wire.Strings(c.Args) {
		literals, texts = append(literals, literal), append(texts, wire.Text(c.Args[literal.Start:literal.End]))
	}
	restored, f := slices.Clone(texts), formatOf(c)
	edited := r.edits(literals, restored, f)
	var args []byte
	at := 0
	for i, literal := range literals {
		if name := wire.Text(literal.Key); !edited[i] {
			restored[i] = r.text(texts[i], use{name: name}, surroundings{format: formatOfArgument(name, f)})
		}
		if restored[i] != texts[i] {
			args = wire.AppendQuote(append(args, c.Args[at:literal.Start]...), restored[i])
			at = literal.End
		}
	}
	if args != nil {
		r.args = append(args, c.Args[at:]...)
	}
	if len(r.uses) > 0 && c.Phase == call.Before && !c.Session.Program.Hooks.Rewrites {
		r.refuse("%s stands for a secret, which %s cannot be given. Nothing was changed. Make this change with a tool of the server that read it.", r.uses[0].placeholder, c.Tool.Name)
	}
	if len(r.uses) > 0 && c.Access.Streams {
		r.refuse("%s stands for a secret, which spine cannot mask in what %s prints. Run this as a plain command, in the background if need be.", r.uses[0].placeholder, c.Tool.Name)
	}
	if len(r.uses) == 0 && r.problem == "" {
		return nil
	}
	return r
}

// surroundings are the format of a text and, for an edit, the rest of its file.
type surroundings struct {
	format        format
	before, after string
}

// text restores the placeholders of one argument, in base64 too.
func (r *restoration) text(text string, u use, around surroundings) string {
	var places []place
	restored := replacePlaceholders(text, func(placeholder string, index int) string {
		s := r.lookUp(placeholder)
		if s == nil {
			return placeholder
		}
		u.placeholder, u.secret = placeholder, s
		u.alone = strings.HasSuffix(text, placeholder) && (text == placeholder || strings.EqualFold(text, "bearer "+placeholder))
		r.uses = append(r.uses, u)
		if len(s.places) == 0 {
			return s.value
		}
		if places == nil {
			places = placesIn(around.before+text+around.after, around.format, 0)[strings.Count(around.before, scan.PlaceholderPrefix):]
		}
		spelling, ok := s.spell(places[index], false)
		if !ok || spelling != s.value {
			spelling, ok = s.spell(places[index], r.inFile(s))
		}
		if !ok {
			r.refuse("%s stands for a secret that was read %s. Here it is %s, where spine cannot be sure that its characters mean the same. "+
				"Nothing was changed. Write the placeholder with the quotes and layout that it had, or ask the user to make this change.", placeholder, s.places[0], places[index])
		}
		return spelling
	})
	return replaceEncoded(restored, func(decoded string) string {
		return r.text(decoded, u, surroundings{format: around.format})
	})
}

func (r *restoration) inFile(s *secret) bool {
	return slices.ContainsFunc(r.paths, func(path string) bool { return r.files.hold(path, s.value) })
}

// lookUp returns the secret behind a placeholder, or nil if the placeholder stays as it is.
func (r *restoration) lookUp(placeholder string) *secret {
	s := r.session.find(placeholder)
	switch {
	case s == nil && !r.isStray(placeholder):
		r.refuse("%s stands for a secret that this session does not know, or no longer. Read the file or resource again, and use the placeholder that it then shows.", placeholder)
	// The jail has checked the path with the placeholder, not with the secret.
	case s != nil && slices.ContainsFunc(r.paths, func(path string) bool { return strings.Contains(path, placeholder) }):
		r.refuse("%s stands for a secret, and cannot be part of a path. Ask the user to handle this file.", placeholder)
	}
	return s
}

func (r *restoration) refuse(format string, args ...any) {
	if r.problem == "" {
		r.problem = fmt.Sprintf(format, args...)
	}
}

// replaceEncoded gives with the decoded form of each run of base64 that has a placeholder in it.
func replaceEncoded(text string, with func(decoded string) string) string {
	hasPrefix := func(text string) bool {
		return slices.ContainsFunc(encodedPrefixes[:], func(prefix string) bool { return strings.Contains(text, prefix) })
	}
	if !hasPrefix(text) {
		return text
	}
	isDigit := func(char rune) bool { return char < 0x80 && isAlnum(byte(char)) || char == '+' || char == '/' }
	var out strings.Builder
	for text != "" {
		start := strings.TrimLeftFunc(text, func(char rune) bool { return !isDigit(char) })
		rest := strings.TrimLeft(strings.TrimLeftFunc(start, isDigit), "=")
		run := start[:len(start)-len(rest)]
		if hasPrefix(run) {
			if decoded, err := base64.StdEncoding.DecodeString(run); err == nil {
				run = base64.StdEncoding.EncodeToString([]byte(with(string(decoded))))
			}
		}
		out.WriteString(text[:len(text)-len(start)] + run)
		text = rest
	}
	return out.String()
}

// send passes the call on with its secrets, and takes them out of it again.
func (r *restoration) send(ctx context.Context, next call.Handler) *call.Result {
	c := r.call
	args, target := c.Args, c.Target
	defer func() { c.Args, c.Target = args, target }()
	c.Args, c.Target = r.args, r.target

	var names []string
	for _, u := range r.uses {
		names = append(names, u.placeholder)
	}
	slices.Sort(names)
	c.Note(event.Note{Guard: guard, Message: fmt.Sprintf("restored %.400s", strings.Join(slices.Compact(names), ", "))})
	return next(ctx, c)
}
