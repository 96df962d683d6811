package cli

import (
	"errors"

	"spine/configs"
)

// load reads the config in force. With none, the error is configs.ErrNotFound.
func (o *options) load() (*configs.Config, error) {
	path, err := configs.Locate(o.config)
	if err != nil {
		return nil, err
	}
	return configs.Load(path)
}

// loadOrDefault is load for the commands that also work without a config.
func (o *options) loadOrDefault() (*configs.Config, error) {
	cfg, err := o.load()
	if errors.Is(err, configs.ErrNotFound) {
		return configs.Default(), nil
	}
	return cfg, err
}
