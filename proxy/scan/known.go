package scan

import "crypto/rand"

// Known is a secret that is found by its value.
type Known struct{ Value, Kind string }

// minKnown is the length below which a value would turn up by chance.
const minKnown = 6

func knownKeywords(known []Known) (keywords []keyword) {
	for _, k := range known {
		if len(k.Value) < minKnown {
			continue
		}
		text := source{text: []byte(k.Value)}
		value := string(text.appendChars(nil, 0, len(k.Value))) // as the walk reads it
		head := []rune(value)
		head = head[:min(len(head), 12)]
		if len(string(head)) < minKnown-1 {
			continue
		}
		keywords = append(keywords, secretKeyword(string(head), func(w *walk, start, _ int) {
			// It leaves secretEnd, since it may be only the start of what a rule finds.
			if end, ok := w.skip(start, value); ok {
				w.Secrets = append(w.Secrets, Secret{Span{start, end}, k.Kind, ByValue})
			}
		}))
	}
	return keywords
}

// PlaceholderPrefix opens every placeholder.
const PlaceholderPrefix = "SPINE_SECRET_"

// PlaceholderID is the length of the rest of a placeholder.
const PlaceholderID = 7

// NewPlaceholder makes a stand-in for a secret. It is random, so it says
// nothing of the secret, and it needs no escaping in JSON, YAML, URLs or shells.
func NewPlaceholder() string {
	const alphabet = "23456789abcdefghijkmnpqrstuvwxyz"
	id := make([]byte, PlaceholderID)
	rand.Read(id)
	id[0] %= 8 // a digit, unlike a name
	for i := range id {
		id[i] = alphabet[id[i]%32]
	}
	return PlaceholderPrefix + string(id)
}

func (w *walk) placeholder(start, _ int) {
	id, ok := w.skip(start, PlaceholderPrefix)
	if first, _ := w.char(id); !ok || !digits.has(first) {
		return
	}
	// One that is cut short counts too, so that it is refused and not written.
	end, _ := w.run(id, alnum, PlaceholderID)
	w.Placeholders = append(w.Placeholders, Span{start, end})
}
