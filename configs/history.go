package configs

// History is [changes]: what is kept so that a call can be undone.
type History struct {
	Enabled  bool    `toml:"enabled"`
	KeepDays float64 `toml:"keep_days" min:"0.000001"`
	MaxBytes int64   `toml:"max_bytes" min:"1"`
}
