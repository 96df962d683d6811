// Package secrets keeps credentials from the model without destroying them. A
// secret in a result becomes a placeholder, and the placeholder becomes the
// secret again in a call that writes it back where it came from. Anywhere else
// the call needs a person's approval.
//
// A Stage is safe for concurrent use. Each session has placeholders of its own.
package secrets

import (
	"context"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/store/event"
)

const guard = "secrets"

// Stage is the innermost of the chain, so no other stage sees a secret.
type Stage struct {
	scanner *scan.Scanner
	off     atomic.Bool
	used    atomic.Bool // some session has had a placeholder
}

// New returns the stage.
func New(scanner *scan.Scanner) *Stage { return &Stage{scanner: scanner} }

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies scrub_secrets_in_responses. Placeholders that were given
// out are restored whatever it says.
func (s *Stage) Configure(config *configs.Config) { s.off.Store(!config.Security.ScrubResponses) }

// Handle restores the placeholders in a call, and masks the secrets in its result.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	var result *call.Result
	if r := restore(c); r == nil {
		result = next(ctx, c)
	} else if reason := r.refusal(); reason != "" {
		return c.Refuse(event.Note{Guard: guard, Message: reason, Event: event.SecretDetected, Severity: event.SeverityMedium})
	} else {
		result = r.send(ctx, next)
	}
	if !s.off.Load() {
		s.mask(c, result)
	}
	return result
}

// Holds asks for approval of each secret that a call would take from its origin.
func (s *Stage) Holds(c *call.Call) []call.Hold {
	if !s.used.Load() {
		return nil
	}
	r := restore(c)
	if r == nil || r.problem != "" { // Handle refuses it, so nobody need be asked
		return nil
	}
	return r.holds()
}
