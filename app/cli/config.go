package cli

import (
	"errors"

	"spine/configs"
)

// load reads the config in force. With none, the error is configs.ErrNotFound.
func (o *options) load() (*configs.Config, error) { return configs.Open(o.config) }

// loadOrDefault is load for the commands that also work without a config.
func (o *options) loadOrDefault() (*configs.Config, error) {
	cfg, err := o.load()
	if errors.Is(err, configs.ErrNotFound) {
		return configs.Default(), nil
	}
	return cfg, err
}
