package approval

import (
	"log/slog"
	"sync"
	"time"

	"github.com/gen2brain/beeep"
)

// notifyEvery is the least time between two notifications.
const notifyEvery = 30 * time.Second

// notify tells a person who has no cockpit open that a call waits. The text is
// all spine's own, since some desktops pass it through a script. It may block.
func (s *Stage) notify(id string) {
	if s.deps.Notify == nil || s.deps.Watched() {
		return
	}
	s.mu.Lock()
	due := time.Since(s.notified) >= notifyEvery
	if due {
		s.notified = time.Now()
	}
	s.mu.Unlock()
	if due {
		s.deps.Notify("A call waits for your approval. Open spine, or run: spine approve " + id)
	}
}

var nameOnce sync.Once

// Desktop shows a desktop notification. It is meant for Deps.Notify.
func Desktop(text string) {
	nameOnce.Do(func() { beeep.AppName = "spine" })
	if err := beeep.Notify("spine", text, ""); err != nil {
		slog.Debug("no desktop notification", "error", err)
	}
}
