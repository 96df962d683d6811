package plugins

import (
	"context"
	"fmt"
	"log/slog"

	"spine/proxy/call"
	"spine/store"
)

const guard = "plugin"

func inform(record call.Recorder, format string, args ...any) {
	report(record, slog.LevelInfo, "", fmt.Sprintf(format, args...))
}

func warn(record call.Recorder, format string, args ...any) {
	report(record, slog.LevelWarn, "", fmt.Sprintf(format, args...))
}

func alarm(record call.Recorder, format string, args ...any) {
	report(record, slog.LevelError, store.SeverityHigh, fmt.Sprintf(format, args...))
}

func report(record call.Recorder, level slog.Level, severity, message string) {
	slog.Log(context.Background(), level, message)
	record(store.Event{Type: store.EventPlugin, Guard: guard, Severity: severity, Message: message})
}
