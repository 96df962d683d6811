package approval

import (
	"log/slog"
	"time"

	"github.com/gen2brain/beeep"
)

// notifyEvery is the least time between two notifications.
const notifyEvery = 30 * time.Second

// notify tells a person who has no cockpit open that h waits. The text is all
// spine's own, since some desktops pass it through a script. It needs s.mu.
func (s *Stage) notify(h *hold) {
	if s.deps.Notify == nil || time.Since(s.notified) < notifyEvery || s.deps.Watched() {
		return
	}
	s.notified = time.Now()
	go s.deps.Notify("A call waits for your approval. Open spine, or run: spine approve " + h.id)
}

// Desktop shows a desktop notification. It is meant for Deps.Notify.
func Desktop(text string) {
	if err := beeep.Notify("spine", text, ""); err != nil {
		slog.Debug("no desktop notification", "error", err)
	}
}
