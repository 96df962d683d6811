package secrets

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"spine/proxy/scan"
)

// The most that one session keeps. The secret that was seen longest ago goes first.
const (
	maxSecrets = 10_000
	maxBytes   = 8 << 20
	maxOrigins = 32  // of one secret; as many issuers and places
	maxWatched = 512 // secrets that are also found by their value
)

// secret is what stands behind a placeholder.
type secret struct {
	placeholder, value, kind string

	source  string   // the call that first showed it, for a person
	origins []origin // replaced, never written into; so are the lists below
	issuers []issuer
	places  []place // where value was seen, unless it reads alike everywhere
}

// provenance is what one call says about where its secrets come from.
type provenance struct {
	source  string
	origins []origin
	issuers []issuer
}

// sessionSecrets holds the secrets of one session.
type sessionSecrets struct {
	mu            sync.Mutex
	byValue       *simplelru.LRU[string, *secret]
	byPlaceholder map[string]*secret
	bytes         int
	strays        []string    // placeholders that servers have shown, and that stand for nothing here
	introduced    atomic.Bool // the model has been told what a placeholder is

	watched  []scan.Known
	watching atomic.Pointer[watching]
}

// watching is rules that know the watched secrets.
type watching struct{ base, rules *scan.Rules }

// rules extends base by the secrets that the session has seen. One that only
// the name beside it gave away thus stays masked when the model moves it.
func (k *sessionSecrets) rules(base *scan.Rules) *scan.Rules {
	w := k.watching.Load()
	if w == nil {
		return base
	}
	if w.base != base {
		k.mu.Lock()
		defer k.mu.Unlock()
		w = &watching{base, base.Knowing(k.watched)}
		k.watching.Store(w)
	}
	return w.rules
}

// watch adds secrets to those that are found by value, and reports whether any is new.
func (k *sessionSecrets) watch(found []scan.Known) (added bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	watched := slices.Clone(k.watched)
	found = append(keyLines(found), found...)
	for _, known := range found[max(len(found)-maxWatched, 0):] {
		if distinctive(known.Value) && !slices.ContainsFunc(watched, func(w scan.Known) bool { return w.Value == known.Value }) {
			watched, added = append(watched, known), true
		}
	}
	if added {
		k.watched = watched[max(len(watched)-maxWatched, 0):]
		k.watching.Store(new(watching))
	}
	return added
}

// keyLines returns the lines of private keys, since a later result may show
// some of them with neither the first nor the last.
func keyLines(found []scan.Known) (lines []scan.Known) {
	for _, known := range found {
		if known.Kind != scan.KindPrivateKey {
			continue
		}
		for line := range strings.FieldsSeq(strings.ReplaceAll(known.Value, `\n`, "\n")) {
			if len(line) >= 16 && only(line, "+/=") && len(line) < len(known.Value) {
				lines = append(lines, scan.Known{Value: line, Kind: known.Kind})
			}
		}
	}
	return lines
}

// distinctive reports whether a value is unlikely to be a word, a name or a number
// elsewhere. A development password is often the project's name, as my_app is.
func distinctive(value string) bool {
	letters := strings.ContainsFunc(value, unicode.IsLetter)
	others := strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' })
	return len(value) >= 16 || len(value) >= 7 && letters && others
}

// keep returns the placeholder of a secret, and notes where it was seen.
func (k *sessionSecrets) keep(known scan.Known, from provenance) (placeholder string, first bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byValue == nil {
		k.byPlaceholder = map[string]*secret{}
		k.byValue, _ = simplelru.NewLRU(maxSecrets, func(value string, s *secret) {
			delete(k.byPlaceholder, s.placeholder)
			k.bytes -= len(value)
		})
	}
	s, seen := k.byValue.Get(known.Value)
	if !seen {
		s = &secret{value: known.Value, kind: known.Kind, source: from.source}
		for s.placeholder == "" || k.byPlaceholder[s.placeholder] != nil {
			s.placeholder = scan.NewPlaceholder()
		}
		k.bytes += len(s.value)
		for k.bytes > maxBytes && k.byValue.Len() > 0 {
			k.byValue.RemoveOldest()
		}
		k.byValue.Add(s.value, s)
		k.byPlaceholder[s.placeholder] = s
	}
	s.origins, s.issuers = withLatest(s.origins, from.origins...), withLatest(s.issuers, from.issuers...)
	return s.placeholder, !seen
}

// withLatest adds what a list lacks, without writing into it. The oldest make room.
func withLatest[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list[max(len(list)+1-maxOrigins, 0):]), item)
		}
	}
	return list
}

func (k *sessionSecrets) sawAt(placeholder string, p place) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.byPlaceholder[placeholder]; s != nil {
		s.places = withLatest(s.places, p)
	}
}

// find returns a copy of the secret behind a placeholder, or nil.
func (k *sessionSecrets) find(placeholder string) *secret {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.byPlaceholder[placeholder]; s != nil {
		return new(*s)
	}
	return nil
}
