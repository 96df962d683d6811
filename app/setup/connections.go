package setup

import "slices"

// Connection is how an installed client stands to spine.
type Connection struct {
	Client
	Err     error             // its file cannot be read
	Command string            // of its spine entry; empty if it has none
	Python  bool              // the entry starts the Python program that spine replaces
	Config  string            // that the entry runs
	Env     map[string]string // of the entry
	Direct  []string          // servers that it starts itself
}

// Runs reports whether the client starts spine with the config at path.
func (c Connection) Runs(path string) bool {
	return c.Command != "" && sameFile(c.Config, path)
}

// Connections looks at every installed client.
func Connections() (all []Connection) {
	for _, client := range Clients() {
		if !exists(client.Path) {
			continue
		}
		f, err := client.read()
		if err != nil {
			all = append(all, Connection{Client: client, Err: err})
			continue
		}
		c := Connection{Client: client}
		for _, e := range f.entries {
			fields, _ := e.decode()
			if config, ok := e.runsSpine(); ok && !fields.off() {
				c.Command, c.Config, c.Env = fields.Command, config, texts(fields.Env)
				c.Python = slices.ContainsFunc(append(fields.args(), fields.Command), isPythonSpine)
			} else if !fields.off() {
				c.Direct = append(c.Direct, e.name)
			}
		}
		all = append(all, c)
	}
	return all
}

// StalePlace returns a variable that moves spine's files, and that the entry sets
// otherwise than this process's environment does.
func (c Connection) StalePlace() string {
	here := newLaunch(c.Config).Env
	for _, name := range placeVariables() {
		if c.Env[name] != here[name] {
			return name
		}
		if here[name] != "" && name == "SPINE_HOME" { // it overrides the rest
			break
		}
	}
	return ""
}
