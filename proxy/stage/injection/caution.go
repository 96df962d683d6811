package injection

import (
	"fmt"
	"sync/atomic"
	"time"

	"spine/proxy/call"
)

// cautionLasts is how long a session's writes wait for a person after a severe injection.
const cautionLasts = 10 * time.Minute

// caution is a session's state: nil, or its latest severe injection.
type caution struct{ atomic.Pointer[incident] }

type incident struct {
	until  time.Time
	reason string
}

func (s *Stage) beginCaution(c *call.Call) {
	state := call.State[caution](c.Session)
	latest := &incident{s.now().Add(cautionLasts), fmt.Sprintf("%s on %s returned a possible prompt injection, so this session's writes need approval", c.Tool.Name, c.Tool.Server)}
	if earlier := state.Load(); earlier != nil && s.now().Before(earlier.until) {
		latest.reason = earlier.reason // an approval covers the reason that was shown
	}
	state.Store(latest)
}

// Holds asks for approval of a write while its session is cautious.
func (s *Stage) Holds(c *call.Call) []call.Hold {
	if c.Effect() == call.Read || !s.config.Load().Approvals.AfterInjection {
		return nil
	}
	if latest := call.State[caution](c.Session).Load(); latest != nil && s.now().Before(latest.until) {
		return []call.Hold{{Guard: guard, Reason: latest.reason}}
	}
	return nil
}

// Clear ends a session's caution, at a person's word.
func (s *Stage) Clear(session *call.Session) { call.State[caution](session).Store(nil) }
