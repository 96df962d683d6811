package setup

import (
	"path/filepath"
	"slices"

	"spine/configs"
)

// Connection is how an installed client stands to spine.
type Connection struct {
	Client
	Err     error             // its file cannot be read
	Command string            // of its spine entry; empty if it has none
	Python  bool              // the entry starts the Python program that spine replaces
	Config  string            // that the entry runs
	Env     map[string]string // of the entry
	Lost    bool              // setup gave it an entry that is gone
	// Direct names the servers that it starts itself, in any project that is known.
	Direct []string
	// Unread holds what is wrong with the files of its projects.
	Unread []error

	installation *installation
}

// Runs reports whether the client starts spine with the config at path.
func (c Connection) Runs(path string) bool {
	return c.Command != "" && sameFile(c.Config, path)
}

// Connected reports whether any client starts spine with the config at path.
func Connected(path string) bool {
	return slices.ContainsFunc(Connections(), func(c Connection) bool { return c.Runs(path) })
}

// RunsOtherProgram reports whether the client starts another copy of spine than this one.
func (c Connection) RunsOtherProgram() bool {
	return filepath.IsAbs(c.Command) && !sameFile(c.Command, executable())
}

// Connections looks at every installed client.
func Connections() (all []Connection) {
	folders := knownFolders()
	j, _ := readJournal() // only undo needs it whole
	for _, client := range allClients() {
		if !exists(client.Path) {
			continue
		}
		in, err := client.load(folders)
		if err != nil {
			all = append(all, Connection{Client: client, Err: err})
			continue
		}
		c := Connection{Client: client, Unread: in.problems, installation: in}
		for _, s := range in.servers {
			config, runs := s.runsSpine()
			switch fields, _ := s.decode(); {
			case s.off:
			case !runs:
				c.Direct = append(c.Direct, s.label())
			case s.project == "" || c.Command == "":
				c.Command, c.Config, c.Env = fields.words()[0], config, fields.env()
				c.Python = slices.ContainsFunc(fields.words(), isPythonSpine)
			}
		}
		c.Direct = append(c.Direct, client.addOnServers()...)
		_, present := in.user.entry(entryName)
		c.Lost = c.Command == "" && !present && slices.ContainsFunc(j.steps, func(s step) bool { return s.Added && s.Path == client.Path })
		all = append(all, c)
	}
	return all
}

// LostDenials returns the client's denials that name a server of cfg by its old
// name, and that no rule of cfg repeats.
func (c Connection) LostDenials(cfg *configs.Config) (lost []string) {
	for _, server := range cfg.Servers {
		for _, denial := range c.installation.denials(server.Name, nil) {
			if server.UsedBy(c.ID) && !denial.deniedIn(cfg, c.ID) {
				lost = append(lost, c.toolPrefix(server.Name)+denial.pattern)
			}
		}
	}
	return lost
}

// StalePlace returns a variable that moves spine's files, and that the entry sets
// otherwise than this process's environment does.
func (c Connection) StalePlace() string {
	here := placeEnv()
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
