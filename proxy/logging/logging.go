// Package logging writes the process's diagnostics.
package logging

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/wire"
)

// LevelSecurity is above every other, so security events are always logged.
const LevelSecurity = slog.LevelError + 4

var logLevels = map[string]slog.Level{
	"debug": slog.LevelDebug, "warn": slog.LevelWarn, "error": slog.LevelError, "security": LevelSecurity,
}

// Log is the process's diagnostics, on stderr and in log_file. A client that
// does not read stderr holds up nothing.
type Log struct {
	level  slog.LevelVar
	mask   atomic.Pointer[func(string) string]
	stderr *wire.Writer

	mu   sync.Mutex
	path string
	file *os.File
}

// Start makes a Log the default of log/slog.
func Start(stderr io.Writer, cfg *configs.Config) *Log {
	l := &Log{stderr: wire.NewWriter(stderr)}
	slog.SetDefault(slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: &l.level, ReplaceAttr: l.replace})))
	l.Configure(cfg)
	return l
}

// MaskWith has each text pass through mask from now on.
func (l *Log) MaskWith(mask func(string) string) { l.mask.Store(&mask) }

func (l *Log) replace(_ []string, attr slog.Attr) slog.Attr {
	switch kind, mask := attr.Value.Kind(), l.mask.Load(); {
	case attr.Key == slog.LevelKey && attr.Value.Any() == LevelSecurity:
		return slog.String(attr.Key, "SECURITY")
	case mask != nil && (kind == slog.KindString || kind == slog.KindAny):
		return slog.String(attr.Key, (*mask)(fmt.Sprint(attr.Value.Any())))
	}
	return attr
}

// Configure applies log_level and log_file.
func (l *Log) Configure(cfg *configs.Config) {
	l.level.Set(logLevels[cfg.Spine.LogLevel])
	if err := l.open(cfg.Spine.LogFile); err != nil {
		slog.Error("cannot write log_file", "error", err)
	}
}

func (l *Log) open(path string) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if path == l.path && l.file != nil {
		return nil
	}
	l.file.Close()
	l.path, l.file = path, nil
	if path == "" {
		return nil
	}
	err = os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		l.file, err = os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	}
	return err
}

// Write takes one record. There is nowhere to report a failure to write it.
func (l *Log) Write(record []byte) (int, error) {
	_ = l.stderr.SendLine(bytes.Clone(bytes.TrimSuffix(record, []byte("\n"))))
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.file.Write(record)
	return len(record), nil
}

// Close writes what is still queued, if stderr takes it.
func (l *Log) Close() {
	l.stderr.Close(context.Background(), 20*time.Millisecond)
	_ = l.open("")
}
