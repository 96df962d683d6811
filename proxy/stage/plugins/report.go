package plugins

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"spine/proxy/call"
	"spine/store/event"
)

const guard = "plugin"

// reporter tells the log and the trail what happens outside a call. It says
// each thing once, however often a load is retried or the catalog is filtered.
type reporter struct {
	record call.Recorder
	said   sync.Map
}

func (r *reporter) inform(format string, args ...any) {
	r.report(slog.LevelInfo, "", fmt.Sprintf(format, args...))
}

func (r *reporter) warn(format string, args ...any) {
	r.report(slog.LevelWarn, "", fmt.Sprintf(format, args...))
}

func (r *reporter) alarm(format string, args ...any) {
	r.report(slog.LevelError, event.SeverityHigh, fmt.Sprintf(format, args...))
}

func (r *reporter) report(level slog.Level, severity, message string) {
	if _, repeated := r.said.LoadOrStore(message, nil); !repeated {
		slog.Log(context.Background(), level, message)
		r.record(event.Event{Type: event.Plugin, Guard: guard, Severity: severity, Message: message})
	}
}
