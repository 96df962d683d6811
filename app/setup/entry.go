package setup

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/clients"
)

const entryName = "spine" // what a client calls spine

// launch is the entry that makes a client start spine.
type launch struct {
	Type    string            `json:"type,omitempty" toml:"-"`
	Command string            `json:"command" toml:"command"`
	Args    []string          `json:"args" toml:"args"`
	Env     map[string]string `json:"env,omitempty" toml:"env,omitempty"`
	EnvVars []string          `json:"-" toml:"env_vars,omitempty"`
	Timeout float64           `json:"-" toml:"tool_timeout_sec,omitempty"`
}

// placeVariables move spine's files. Clients start it in a bare environment, so
// the entry repeats them, or the proxy and the cockpit would use different stores.
func placeVariables() []string {
	return []string{"SPINE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"}
}

func newLaunch(config string) launch {
	l := launch{Command: executable(), Args: []string{"serve", "--config", config}, Env: map[string]string{}}
	for _, name := range placeVariables() {
		if value := os.Getenv(name); value != "" {
			l.Env[name], _ = filepath.Abs(value)
		}
	}
	return l
}

// executable prefers the name that spine was called by: a package manager's
// symlink outlives the version that it points to.
func executable() string {
	running, _ := os.Executable()
	if called, err := exec.LookPath(os.Args[0]); err == nil && sameFile(called, running) {
		running, _ = filepath.Abs(called)
	}
	return running
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return a == b || os.SameFile(first, second)
}

// launchFor returns the entry that this client needs. It keeps the variables of
// the entries that it replaces, and hands on those that the servers need.
func (f *file) launchFor(config string, replaced []entry, variables []string) launch {
	l := newLaunch(config)
	l.Args = append(l.Args, "--client", f.ID)
	for _, e := range replaced {
		was, _ := e.decode()
		l.Type, l.Env, variables = was.Type, texts(texts(was.Env), l.Env), slices.Concat(variables, was.EnvVars)
	}
	if f.ID == "vscode" {
		l.Type = "stdio"
	}
	limits, _ := clients.Lookup(f.ID)
	for _, e := range f.entries { // Codex must wait as long for spine as it did for any server
		fields, _ := e.decode()
		if seconds, _ := fields.ToolTimeout.Float64(); seconds > limits.CallTimeout.Seconds() {
			l.Timeout = max(l.Timeout, seconds)
		}
	}
	slices.Sort(variables)
	for _, name := range slices.Compact(variables) {
		if value := f.variables.pass(name); value != "" {
			l.Env = texts(map[string]string{name: value}, l.Env)
		} else if f.ID == "codex" {
			l.EnvVars = append(l.EnvVars, name)
		}
	}
	return l
}

// has reports whether the client already starts spine in this way.
func (f *file) has(l launch) bool {
	e, _ := f.entry(entryName)
	was, _ := e.decode()
	timeout, _ := was.ToolTimeout.Float64()
	return !was.off() && was.Command == l.Command && slices.Equal(was.args(), l.Args) && timeout >= l.Timeout &&
		maps.Equal(texts(was.Env), l.Env) && slices.Equal(slices.Sorted(slices.Values(was.EnvVars)), l.EnvVars)
}

// runsSpine reports whether an entry starts spine, or the Python program that it
// replaces, and the config that it runs.
func (e entry) runsSpine() (config string, ok bool) {
	f, _ := e.decode()
	words := append([]string{f.Command}, f.args()...)
	at := slices.Index(words, "serve")
	if at < 1 || !isSpine(words[at-1]) && !isPythonSpine(words[at-1]) {
		return "", false
	}
	config = configs.UserFile()
	for i, word := range words {
		if value, ok := strings.CutPrefix(word, "--config="); ok {
			config = value
		} else if (word == "--config" || word == "-c") && i+1 < len(words) {
			config = words[i+1]
		}
	}
	return configs.Resolve(f.Cwd, config), true
}

func isSpine(word string) bool {
	return program(word) == "spine" || program(word) == program(executable())
}

func isPythonSpine(word string) bool { return program(word) == "mcp-spine" || word == "spine.cli" }

// Entry returns the JSON that makes a client start spine with this config.
func Entry(config string) string {
	text, _ := json.MarshalIndent(map[string]any{"mcpServers": map[string]launch{entryName: newLaunch(config)}}, "", "  ")
	return string(text)
}
