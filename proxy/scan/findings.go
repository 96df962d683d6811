package scan

import (
	"cmp"
	"slices"

	"spine/configs"
	"spine/proxy/wire"
	"spine/store/event"
)

// Span is a range of bytes. In JSON it lies inside one string, and splits no escape.
type Span struct{ Start, End int }

func (s Span) has(at int) bool { return at >= s.Start && at < s.End }

// Text decodes the span of a JSON value.
func (s Span) Text(value []byte) string {
	return wire.Text(slices.Concat([]byte(`"`), value[s.Start:s.End], []byte(`"`)))
}

// Secret is a credential in a text.
type Secret struct {
	Span
	Kind  string // such as "GitHub token"
	Basis Basis
}

// Basis is how a secret was found.
type Basis uint8

// The ways to find a secret.
const (
	ByRule  Basis = iota // by its form, or by the text around it
	ByValue              // only as a Known one
	Encoded              // somewhere in the span, which is base64 or hex
)

// Injection is text that tries to instruct the model.
type Injection struct {
	Span     // the sentences that it stands in
	Match    Span
	Category configs.Category
	loose    bool // only loose rules matched
}

// Severity is one of store's. It is medium where honest text, such as a guide
// to writing prompts, often reads the same.
func (i Injection) Severity() string {
	if i.loose || i.Category == configs.RoleInjection || i.Category == configs.HiddenInstruction {
		return event.SeverityMedium
	}
	return event.SeverityHigh
}

// Findings is what a scan found, each list in order. Secrets do not overlap.
type Findings struct {
	Secrets      []Secret
	Placeholders []Span // text in the form of NewPlaceholder
	Injections   []Injection
}

func (f *Findings) empty() bool {
	return len(f.Secrets)+len(f.Placeholders)+len(f.Injections) == 0
}

func (f *Findings) tidy(s source) {
	f.Secrets = Merge(f.Secrets)
	if s.json && len(f.Secrets) > 0 {
		f.Secrets = withinStrings(s.text, f.Secrets)
	}
	slices.SortFunc(f.Placeholders, func(a, b Span) int { return a.Start - b.Start })
	f.Placeholders = slices.Compact(f.Placeholders)
	slices.SortStableFunc(f.Injections, func(a, b Injection) int { return a.Start - b.Start })
	f.Injections = slices.Compact(f.Injections)
}

// Merge sorts secrets and joins those that overlap, in place.
func Merge(secrets []Secret) []Secret {
	slices.SortStableFunc(secrets, func(a, b Secret) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	merged := secrets[:0]
	for _, s := range secrets {
		if last := len(merged) - 1; last < 0 || s.Start >= merged[last].End {
			merged = append(merged, s)
			continue
		}
		last := &merged[len(merged)-1]
		if last.Span == s.Span && generic(last.Kind) {
			last.Kind = s.Kind
		}
		if s.Basis != last.Basis && (last.Basis != Encoded || s.End > last.End || s.Span == last.Span) {
			last.Basis = ByRule
		}
		last.End = max(last.End, s.End)
	}
	return merged
}

// withinStrings cuts secrets to the strings of a JSON value, so that replacing
// them leaves it valid. A key that comes as a list of lines gives one piece a line.
func withinStrings(value []byte, secrets []Secret) []Secret {
	pieces := make([]Secret, 0, len(secrets))
	text := source{text: value, json: true}
	for literal := range wire.Strings(value) {
		for len(secrets) > 0 && secrets[0].End <= literal.Start {
			secrets = secrets[1:]
		}
		if len(secrets) == 0 {
			break
		}
		for _, s := range secrets {
			if s.Start >= literal.End {
				break
			}
			piece := Span{max(s.Start, literal.Start+1), min(s.End, literal.End-1)}
			if piece.Start < piece.End && (!literal.IsKey || piece == s.Span) && !text.inEscape(piece.Start) {
				pieces = append(pieces, Secret{piece, s.Kind, s.Basis})
			}
		}
	}
	return pieces
}

// Replace returns a copy of text with each secret replaced.
func Replace(text []byte, secrets []Secret, with func(Secret) string) []byte {
	out, at := make([]byte, 0, len(text)+16*len(secrets)), 0
	for _, s := range secrets {
		out = append(append(out, text[at:s.Start]...), with(s)...)
		at = s.End
	}
	return append(out, text[at:]...)
}
