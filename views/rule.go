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
		before, err := readSmallFile(proxy.Config)
		if err != nil {
			return err
		}
		after, err := configs.SetRule(before, rule)
		if err != nil {
			return err
		}
		if err := configs.Save(proxy.Config, after, before); err != nil {
			return err
		}
		written[proxy.Config] = true
	}
	if len(written) == 0 {
		return errors.New(remoteConfig)
	}
	return nil
}

const remoteConfig = "its config is on another machine"
