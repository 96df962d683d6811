package upstream

import (
	"errors"
	"fmt"
	"testing"

	"spine/configs"
	"spine/proxy/host"
	"spine/proxy/transport"
	"spine/store/event"
)

func TestAnOpenBreakerLetsACallTryAnAddressThatWasUnreachable(t *testing.T) {
	for cause, tried := range map[error]bool{transport.ErrUnreachable: true, errors.New("it has stopped answering"): false} {
		settings := configs.DefaultServer()
		settings.URL, settings.BreakerThreshold = "http://127.0.0.1/mcp", 1
		s := newServer(NewPool(Deps{Record: func(event.Event) {}, Changed: func() {}}), settings, "", nil)
		s.configure(settings)
		s.down(cause, false)
		if _, err := s.admit(); !s.breakerOpen || s.nextTrial.IsZero() || tried != (err == nil) {
			t.Errorf("after %q: %v", cause, err)
		}
	}
}

func TestASharedServerThatNeverAnswersIsLeftAsHung(t *testing.T) {
	for cause, want := range map[error]host.Leaving{errNoStart: host.Hung, timeoutError(ownTimeout): host.Hung, errIdle: host.Done} {
		if got := leaving(fmt.Errorf("connecting: %w", cause)); got != want {
			t.Errorf("after %q it is left as %s", cause, got)
		}
	}
}
