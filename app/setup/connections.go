package setup

// Connection is how an installed client stands to spine.
type Connection struct {
	Client
	Err     error             // its file cannot be read
	Command string            // of its spine entry; empty if it has none
	Config  string            // that the entry names
	Env     map[string]string // of the entry
	Direct  []string          // servers that it starts itself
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
			fields, _, _ := e.decode()
			if config, ok := e.runsSpine(); ok {
				c.Command, c.Config, c.Env = fields.Command, config, texts(fields.Env)
			} else if !fields.off() {
				c.Direct = append(c.Direct, e.name)
			}
		}
		all = append(all, c)
	}
	return all
}
