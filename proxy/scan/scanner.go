// Package scan finds secrets and prompt injections in raw JSON and in plain
// text. One walk serves both: a prefilter picks out keywords, and a rule reads
// only the text around its own.
//
// A Scanner is safe for concurrent use, Configure included. It never modifies
// its input, and allocates nothing when it finds nothing.
package scan

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
)

// Scanner holds the rules, and the user's own credentials.
type Scanner struct {
	rules     atomic.Pointer[Rules]
	plainLogs atomic.Bool

	mu      sync.Mutex
	config  *configs.Config
	learned []Known
}

// New returns a Scanner that knows no credentials yet.
func New() *Scanner {
	s := &Scanner{config: new(configs.Config)}
	s.renew()
	return s
}

// Configure takes the credentials of a config, when they are first needed.
func (s *Scanner) Configure(config *configs.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plainLogs.Store(!config.Security.ScrubLogs)
	s.config = config
	s.renew()
}

// maxLearned bounds the credentials that Learn keeps. Tokens rotate, so the oldest go.
const maxLearned = 256

// Learn adds a credential that is not in the config, such as an OAuth token.
func (s *Scanner) Learn(value, kind string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := (Known{value, kind}); len(value) >= minKnown && !slices.Contains(s.learned, known) {
		s.learned = append(s.learned, known)
		if len(s.learned) > maxLearned { // tokens that rotate push out only their own kind
			oldest := slices.IndexFunc(s.learned, func(k Known) bool { return k.Kind == kind })
			s.learned = slices.Delete(s.learned, oldest, oldest+1)
		}
		s.renew()
	}
}

func (s *Scanner) renew() {
	config, known := s.config, slices.Clone(s.learned)
	s.rules.Store(newRules(func() []Known {
		for _, value := range config.Credentials() {
			known = append(known, Known{value, "credential from spine.toml"})
		}
		return known
	}))
}

// Rules returns the rules as the config stands.
func (s *Scanner) Rules() *Rules { return s.rules.Load() }

// Rules is the built-in rules and a fixed set of known secrets.
type Rules struct {
	known func() []Known
	index func() *index
}

func newRules(known func() []Known) *Rules {
	r := &Rules{known: sync.OnceValue(known)}
	r.index = sync.OnceValue(func() *index { return newIndex(slices.Concat(builtIn(), knownKeywords(r.known()))) })
	return r
}

var builtIn = sync.OnceValue(func() []keyword {
	return slices.Concat(tokenKeywords(), shapeKeywords(), commandKeywords(), assignmentKeywords(), anchorKeywords(), disguiseKeywords(), mediaKeywords())
})

// Knowing returns rules that also find these secrets, wherever they stand.
func (r *Rules) Knowing(more []Known) *Rules {
	return newRules(func() []Known { return slices.Concat(r.known(), more) })
}

// Secrets finds the secrets and placeholders in a JSON value.
func (r *Rules) Secrets(value []byte) Findings {
	return r.index().find(value, len(value), inJSON|forSecrets)
}

// Injections finds the injections in a JSON value.
func (r *Rules) Injections(value []byte) []Injection {
	return r.index().find(value, len(value), inJSON|forInjections).Injections
}

// InjectionsInDefinition is Injections for what a server says of itself and its
// tools. That is meant for the model, so it may address and advise it.
func (r *Rules) InjectionsInDefinition(value []byte) []Injection {
	return r.index().find(value, len(value), inJSON|inDefinition|forInjections).Injections
}

// SecretsInText is Secrets for plain text.
func (r *Rules) SecretsInText(text []byte) Findings {
	return r.index().find(text, len(text), forSecrets)
}

// Result scans the Payload of a result, but for its images, audio and binary
// blobs. It leaves what it found in the result, for Shared.
func (r *Rules) Result(result *call.Result) Findings {
	text := *Payload(result)
	found := r.index().find(text, len(text), inJSON|inResult|forSecrets|forInjections)
	result.Scanned, result.Findings = text, nil
	if !found.empty() {
		result.Findings = found
	}
	return found
}

// Shared is Result, unless an earlier stage has scanned the same payload.
func (r *Rules) Shared(result *call.Result) Findings {
	if found, ok := lastScan(result); ok {
		return found
	}
	return r.Result(result)
}

// lastScan returns what the last scan found, and whether the payload is still the same.
func lastScan(result *call.Result) (found Findings, current bool) {
	found, _ = result.Findings.(Findings)
	return found, bytes.Equal(result.Scanned, *Payload(result))
}

// Payload returns the field that holds a result's JSON: its Error or its Body.
func Payload(result *call.Result) *[]byte {
	if result.Error != nil {
		return &result.Error
	}
	return &result.Body
}
