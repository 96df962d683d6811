package configs

import (
	"slices"
	"strings"
)

// Credentials lists the secret values that the config holds or refers to,
// expanded. It may read the keyring, so it is no call for a hot path.
func (c *Config) Credentials() []string {
	var found []string
	resolve := func(reference string) (string, error) {
		value, _ := lookup(reference) // one that is unset must not hide the others
		name, _, _ := strings.Cut(reference, ":-")
		if strings.HasPrefix(name, "secret:") {
			found = append(found, value)
		}
		found = append(found, SecretsIn(name, value)...)
		return value, nil
	}
	collect := func(name, text string) string {
		if value, err := substitute(text, resolve); err == nil {
			text = value
		}
		found = append(found, SecretsIn(name, text)...)
		return text
	}
	for _, server := range c.Servers {
		server.Map(collect)
	}
	for _, hook := range c.Webhooks.Hooks {
		address := collect("url", hook.URL)
		found = append(found, address)
		mapValues(hook.Headers, collect)
	}
	for _, client := range c.Clients {
		token := collect("token", client.Token)
		found = append(found, token)
	}
	collect("url", c.Store.URL)
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(value string) bool { return tooPlain(value) || isReference(value) })
}

// isReference reports whether a value only names a variable, which its server expands.
func isReference(value string) bool {
	last := value[strings.LastIndexByte(value, ' ')+1:] // as in Bearer ${KEY}
	return strings.HasPrefix(last, "${") && strings.HasSuffix(last, "}")
}
