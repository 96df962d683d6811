package injection

import (
	"fmt"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/call"
)

// cautionLasts is how long a session stays cautious after a severe injection.
const cautionLasts = 10 * time.Minute

// caution is a session's state: nil, or its latest severe injection.
type caution struct{ atomic.Pointer[incident] }

type incident struct {
	until  time.Time
	reason string
}

func (s *Stage) beginCaution(c *call.Call) {
	state := call.State[caution](c.Session)
	latest := &incident{s.now().Add(cautionLasts), fmt.Sprintf("%s on %s returned a possible prompt injection, so what destroys, sends data out or will run needs approval", c.Tool.Name, c.Tool.Server)}
	if earlier := state.Load(); earlier != nil && s.now().Before(earlier.until) {
		latest.reason = earlier.reason // an approval covers the reason that was shown
	}
	state.Store(latest)
}

// Holds asks, while a session is cautious, before it does what an injection would
// want: destroy, send data out, or plant something that will run.
func (s *Stage) Holds(c *call.Call) []call.Hold {
	if c.Effect() == call.Read || !s.config.Load().Approvals.AfterInjection {
		return nil
	}
	latest := call.State[caution](c.Session).Load()
	if latest == nil || !s.now().Before(latest.until) || c.Effect() == call.Write && c.Access.Local() && !access.Plants(c) {
		return nil
	}
	return []call.Hold{{Guard: guard, Reason: latest.reason, Rule: configs.Setting{Key: "approvals.after_injection"}}}
}

// Clear ends a session's caution, at a person's word.
func (s *Stage) Clear(session *call.Session) { call.State[caution](session).Store(nil) }
