package configs

import (
	"path/filepath"
	"reflect"
	"time"
)

// DefaultModel is the embedding model that spine can download.
const DefaultModel = "all-MiniLM-L6-v2"

// Seconds is a length of time as the config writes it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// Default is the config of an empty file.
func Default() *Config {
	dirs := UserDirs()
	return &Config{
		Spine:       Spine{LogLevel: "info", AuditDB: filepath.Join(dirs.Data, "spine.db")},
		Routing:     Routing{EmbeddingModel: DefaultModel, Rerank: true},
		Minifier:    Minifier{Level: 1, MaxDescriptionLength: 120, PreserveRequired: true},
		StateGuard:  StateGuard{Enabled: true, MaxTrackedFiles: 10_000, MaxPinFiles: 20, SnippetLength: 200},
		Changes:     History{Enabled: true, KeepDays: 7, MaxBytes: 1 << 30},
		TokenBudget: TokenBudget{WarnAt: 0.8, Action: "warn"},
		ToolAliases: ToolAliases{Enabled: true},
		ToolCache:   ToolCache{TTL: 300, MaxEntries: 100},
		Plugins:     Plugins{Directory: filepath.Join(dirs.Config, "plugins"), Timeout: 10},
		Webhooks:    Webhooks{Enabled: true},
		Security: Security{
			ScrubLogs: true, ScrubResponses: true, AuditAllCalls: true, MaxMessageSize: 64 << 20,
			GlobalRateLimit: 600, PerToolRateLimit: 120, PinTools: "alert",
		},
		Approvals: Approvals{AfterInjection: true, Ask: "auto", Wait: 50, Expire: 600},
		Injection: Injection{Action: "flag"},
		Flow:      Flow{Action: "hold"},
		Memory:    Memory{MaxEntries: 50, TTL: 3600},
		UI:        UI{Theme: "auto"},
		Latency:   Latency{Warn: 5},
		HTTP:      HTTP{SessionIdle: 1800},
	}
}

// DefaultServer is a [[servers]] entry with no keys.
func DefaultServer() Server {
	return Server{Transport: TransportStdio, Enabled: true, MaxRetries: 2, BreakerThreshold: 3, Idle: 600, Jail: true}
}

// blank returns what the keys of an optional table, or of one in an array, are
// laid over. A type gives its own with a method Defaults.
func blank(entry reflect.Type) reflect.Value {
	if table, ok := reflect.Zero(entry).Interface().(interface{ Defaults() any }); ok && entry.Kind() == reflect.Struct {
		return reflect.ValueOf(table.Defaults())
	}
	switch entry {
	case reflect.TypeFor[Server]():
		return reflect.ValueOf(DefaultServer())
	case reflect.TypeFor[Hook]():
		return reflect.ValueOf(Hook{Events: []string{"security"}, Format: "json", Timeout: 10})
	case reflect.TypeFor[Rule]():
		return reflect.ValueOf(Rule{Action: "allow"})
	}
	return reflect.Zero(entry)
}
