package secrets

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/store/event"
)

// introduction comes with the first placeholder of a session.
const introduction = "spine has replaced each secret here with a placeholder that starts with " + scan.PlaceholderPrefix + ". The source still holds the real value. " +
	"Keep a placeholder exactly as it is, with its quotes, and change such a file only with the tools of the server that read it: spine then puts the secret back. " +
	"Your own write, edit and shell tools may not pass spine, and would then save the placeholder over the secret."

// masking is the work on one result.
type masking struct {
	session *sessionSecrets
	rules   *scan.Rules
	from    provenance
	paths   []string
	project string
	format  format
	schema  []byte // the tool's outputSchema

	kinds     map[string]bool
	sensitive map[string]bool // the placeholders whose secrets read differently from place to place
	news      bool
}

func (s *Stage) mask(c *call.Call, result *call.Result) {
	rules := s.scanner.Rules()
	s.watchWholeFiles(c, *scan.Payload(result))
	if s.used.Load() {
		rules = call.State[sessionSecrets](c.Session).rules(rules)
	}
	found := rules.Result(result)
	if len(found.Secrets)+len(found.Placeholders) == 0 {
		return
	}
	s.used.Store(true)
	k, payload := call.State[sessionSecrets](c.Session), scan.Payload(result)
	k.reportDamage(c, result, found.Placeholders)
	m := &masking{
		session: k, rules: rules, from: provenance{describe(c), originsOf(c), issuersOf(c)}, paths: c.Access.Paths(),
		project: c.Session.Project, format: formatOf(c), schema: wire.Get(c.Tool.Definition, "outputSchema"), kinds: map[string]bool{}, sensitive: map[string]bool{},
	}
	inJSON := func(span scan.Span) string { return span.Text(*payload) }
	if k.watch(m.values(*payload, found.Secrets, inJSON)) { // a new secret may stand a second time, with no name beside it
		m.rules = k.rules(s.scanner.Rules())
		found = m.rules.Result(result)
	}
	masked := m.replace(*payload, found.Secrets, inJSON)
	if len(m.kinds) == 0 {
		return
	}
	*payload = masked
	texts := maskedTexts(masked)
	for _, text := range texts {
		m.notePlaces(text)
	}

	note := event.Note{Guard: guard, Message: "masked in the result: " + strings.Join(slices.Sorted(maps.Keys(m.kinds)), ", ")}
	note.Context, note.Match = maskedLines(texts)
	if m.news { // one alert for each secret, however often it is read
		note.Event, note.Severity = event.SecretDetected, event.SeverityMedium
	}
	c.Note(note)
	if !k.introduced.Swap(true) {
		result.Notice("%s", introduction)
	}
}

// values returns the secrets of a text that are worth finding by their value.
func (m *masking) values(text []byte, found []scan.Secret, decode func(scan.Span) string) (known []scan.Known) {
	for _, secret := range found {
		if secret.Basis != scan.ByRule {
			continue
		}
		if value := decode(secret.Span); !m.isPublic(text, secret, value) {
			known = append(known, scan.Known{Value: value, Kind: secret.Kind})
		}
	}
	return known
}

// replace puts placeholders in a text.
func (m *masking) replace(text []byte, found []scan.Secret, decode func(scan.Span) string) []byte {
	return scan.Replace(text, found, func(secret scan.Secret) string {
		value := decode(secret.Span)
		if m.isPublic(text, secret, value) {
			return string(text[secret.Start:secret.End])
		}
		if file, ok := m.encodedFile(text, secret, value); ok {
			return m.maskFile(file)
		}
		placeholder, first := m.session.keep(scan.Known{Value: value, Kind: secret.Kind}, m.from)
		m.kinds[secret.Kind], m.news = true, m.news || first
		if !readsAlike(value) {
			m.sensitive[placeholder] = true
		}
		return placeholder
	})
}

// encodedFile decodes a secret that is a whole string of base64, such as a blob.
func (m *masking) encodedFile(text []byte, secret scan.Secret, value string) (file []byte, ok bool) {
	if secret.Basis != scan.Encoded || !bytes.HasSuffix(text[:secret.Start], []byte(`"`)) || !bytes.HasPrefix(bytes.TrimLeft(text[secret.End:], `\n`), []byte(`"`)) {
		return nil, false
	}
	file, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(value, `\n`, ""))
	// Its line breaks would be lost, which a local file must not notice.
	return file, err == nil && (len(m.paths) == 0 || base64.StdEncoding.EncodeToString(file) == value)
}

// maskFile masks a file like any text, and encodes it again.
func (m *masking) maskFile(file []byte) string {
	found := m.rules.SecretsInText(file).Secrets
	asItIs := func(span scan.Span) string { return string(file[span.Start:span.End]) }
	m.session.watch(m.values(file, found, asItIs))
	masked := m.replace(file, found, asItIs)
	m.notePlaces(string(masked))
	return base64.StdEncoding.EncodeToString(masked)
}

// notePlaces remembers where the placeholders of a text stand.
func (m *masking) notePlaces(text string) {
	var places []place
	for found := range mentions(text) {
		if !m.sensitive[found.placeholder] {
			continue
		}
		if places == nil {
			places = placesIn(text, m.format, 0)
		}
		m.session.sawAt(found.placeholder, places[found.index])
	}
}

// maxPartlyRead is the size of the largest file that is scanned whole when a part of it is read.
const maxPartlyRead = 256 << 10

// watchWholeFiles learns the secrets of the files that a call shows in part,
// since a part may lack what gives them away: a key's first line, or a table's header.
func (s *Stage) watchWholeFiles(c *call.Call, payload []byte) {
	for _, file := range c.Access.Files {
		inPart := file.Partial || file.Op == call.OpUse || file.Operand
		if !inPart || !file.Mode.IsRegular() || file.Size == 0 || file.Size > maxPartlyRead {
			continue
		}
		content := files{}.content(file.Path)
		var known []scan.Known
		for _, secret := range s.scanner.Rules().SecretsInText(content).Secrets {
			known = append(known, scan.Known{Value: string(content[secret.Start:secret.End]), Kind: secret.Kind})
		}
		known = slices.DeleteFunc(append(keyLines(known), known...), func(k scan.Known) bool { return !bytes.Contains(payload, []byte(escape(k.Value))) })
		if len(known) > 0 {
			s.used.Store(true)
			call.State[sessionSecrets](c.Session).watch(known)
		}
	}
}
