package views

import (
	"errors"

	"spine/configs"
	"spine/ipc"
)

// writeRule puts a rule into the config of each of these proxies. It blocks.
func writeRule(rule configs.Rule, proxies ...ipc.State) error {
	written := map[string]bool{}
	for _, proxy := range proxies {
		if proxy.Remote || written[proxy.Config] {
			continue
		}
		if err := editConfig(proxy.Config, func(data []byte) ([]byte, error) { return configs.SetRule(data, rule) }); err != nil {
			return err
		}
		written[proxy.Config] = true
	}
	if len(written) == 0 {
		return errors.New(remoteConfig)
	}
	return nil
}

// editConfig saves what edit makes of a config. It blocks.
func editConfig(path string, edit func(data []byte) ([]byte, error)) error {
	before, err := readSmallFile(path)
	if err != nil {
		return err
	}
	after, err := edit(before)
	if err != nil {
		return err
	}
	return configs.Save(path, after, before)
}

const remoteConfig = "its config is on another machine"
