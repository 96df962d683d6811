package call

import (
	"sync/atomic"

	"spine/configs"
)

// scopedConfig is a session's view of the config that it last asked about.
type scopedConfig struct{ of, view *configs.Config }

// Config returns the part of config that holds for s. That is all of it, unless
// several clients share the proxy: a sole client's config is narrowed already.
func (s *Session) Config(config *configs.Config) *configs.Config {
	if !config.Scoped() {
		return config
	}
	last := State[atomic.Pointer[scopedConfig]](s)
	if known := last.Load(); known != nil && known.of == config {
		return known.view
	}
	view := config.For(s.Scope)
	last.Store(&scopedConfig{config, view})
	return view
}
