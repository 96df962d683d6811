package configs

import (
	"slices"
	"strings"
)

// RoutedTools is the max_tools that spine proposes when it turns routing on.
const RoutedTools = 15

// HTTPClients returns the entries of [[clients]] that have a token. The others
// describe clients on stdio, and have no bearing on who may connect.
func (c *Config) HTTPClients() []Client {
	return slices.DeleteFunc(slices.Clone(c.Clients), func(client Client) bool { return client.Token == "" })
}

func (c Client) tunes() bool {
	return c.MaxTools != nil || c.MinifierLevel != nil || c.MaxResultTokens != nil
}

// tune lays the settings of a scope's clients over c. An entry with a token has the last word.
func (c *Config) tune(scope Scope) {
	for _, named := range []bool{false, true} {
		for _, client := range c.Clients {
			if named != (client.Token != "") || !namesClient([]string{Literal(client.Name)}, scope.Clients) {
				continue
			}
			override(&c.Routing.MaxTools, client.MaxTools)
			override(&c.Minifier.Level, client.MinifierLevel)
			override(&c.Memory.MaxResultTokens, client.MaxResultTokens)
		}
	}
}

func override(setting, value *int) {
	if value != nil {
		*setting = *value
	}
}

// AnyClient reports whether something holds of c for at least one client.
func (c *Config) AnyClient(holds func(*Config) bool) bool {
	return holds(c) || c.scoped && slices.ContainsFunc(c.Clients, func(client Client) bool {
		return client.tunes() && holds(c.For(Scope{Clients: []string{client.Name}}))
	})
}

// SetClientKey returns data with one key set in a client's entry of [[clients]], which it adds if need be.
func SetClientKey(data []byte, name, key string, value any) ([]byte, error) {
	c, err := parseForEdit(data)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(c.Clients, func(client Client) bool { return strings.EqualFold(client.Name, name) })
	if i < 0 {
		i = len(c.Clients)
		data, err = insert(data, "clients", i, Client{Name: name})
	}
	if err != nil {
		return nil, err
	}
	return SetKey(data, join(index("clients", i), key), value)
}
