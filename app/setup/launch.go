package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"spine/configs"
)

const entryName = "spine" // what a client calls spine

// launch is the entry that makes a client start spine, by its keys.
type launch map[string]any

// MarshalJSON puts the keys in the order in which people write them.
func (l launch) MarshalJSON() ([]byte, error) {
	first := []string{"type", "command", "args", "env"}
	var pairs [][]byte
	for _, key := range slices.Concat(first, slices.DeleteFunc(slices.Sorted(maps.Keys(l)), among(first))) {
		if value, ok := l[key]; ok {
			pairs = append(pairs, fmt.Appendf(nil, "%s:%s", encodeJSON(key), encodeJSON(value)))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(pairs, []byte(","))), nil
}

// placeVariables move spine's files. Clients start it in a bare environment, so
// the entry repeats them, or the proxy and the cockpit would use different stores.
func placeVariables() []string {
	return []string{"SPINE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"}
}

func placeEnv() map[string]string {
	env := map[string]string{}
	for _, name := range placeVariables() {
		if value := os.Getenv(name); value != "" {
			env[name], _ = filepath.Abs(value)
		}
	}
	return env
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

func sameFile(a, b string) bool { return a == b || configs.SameFile(a, b) }

// launchFor returns the entry that a client needs. It keeps what the user has
// added to the entries that it replaces.
func (r *run) launchFor(in *installation, cfg *configs.Config, replaced []entry, carried []renamed) launch {
	l, env, forwarded := launch{}, map[string]string{}, []string(nil)
	for _, e := range replaced {
		was, _ := e.decode()
		maps.Copy(l, objectAt(e.fields))
		maps.Copy(env, was.env())
		forwarded = append(forwarded, was.EnvVars...)
	}
	for _, key := range []string{"disabled", "enabled", "cwd", "args", "env", "environment"} {
		delete(l, key)
	}
	maps.Copy(env, placeEnv())
	unseen := func(s configs.Server) bool { return s.UsedBy(in.ID) && r.Proxy.OutOfSight(s, env["PATH"]) != "" }
	if in.ID == ClaudeDesktop && slices.ContainsFunc(cfg.Servers, unseen) {
		env["PATH"] = os.Getenv("PATH")
	}
	var longest configs.Seconds
	for _, o := range r.chosen() {
		if o.from == in || o.shared {
			longest = max(longest, o.server.Timeout)
			forwarded = in.forward(o.variables, env, forwarded)
		}
	}
	in.timeout.raise(l, longest.Duration())
	for _, c := range carried {
		l.permit(c)
	}
	args, envKey := []string{"serve", "--config", r.Path, "--client", in.ID}, "env"
	if in.commandList {
		l["command"], envKey = append([]string{executable()}, args...), "environment"
	} else {
		l["command"], l["args"] = executable(), args
	}
	if len(env) > 0 {
		l[envKey] = env
	}
	if len(forwarded) > 0 {
		l["env_vars"] = slices.Compact(slices.Sorted(slices.Values(forwarded)))
	}
	if in.entryType != "" {
		l["type"] = in.entryType
	}
	return l
}

// forward has the client hand variables to spine, in env or in Codex's list. One
// that it gave only to the servers that asked stays private to those.
func (c Client) forward(variables []string, env map[string]string, listed []string) []string {
	private := strings.Fields(env[configs.PrivateVariables])
	for _, name := range variables {
		if _, given := env[name]; given || slices.Contains(listed, name) {
			continue
		}
		if value := c.variables.pass(name); value != "" {
			env[name] = value
		} else if c.withholds != nil {
			listed = append(listed, name)
		}
		if c.withholds != nil && c.withholds(name) {
			private = append(private, name)
		}
	}
	if len(private) > 0 {
		env[configs.PrivateVariables] = strings.Join(slices.Sorted(slices.Values(private)), " ")
	}
	return listed
}

// of returns the timeout that an entry sets, or 0.
func (k timeoutKey) of(entry any) time.Duration {
	count, _ := strconv.ParseFloat(fmt.Sprint(valueAt(entry, k.name)), 64)
	return time.Duration(min(max(count, 0)*float64(k.unit), float64(1000*24*time.Hour)))
}

// raise has the client wait as long for spine as it did for its slowest server.
func (k timeoutKey) raise(l launch, longest time.Duration) {
	if k.usual > 0 && longest > max(time.Minute, k.of(map[string]any(l))) {
		l[k.name] = int64((max(longest, k.usual) + k.unit - 1) / k.unit)
	}
}

// permit writes a decision that the client keeps in a server's entry.
func (l launch) permit(c renamed) {
	switch c.entryKey {
	case "":
	case codexToolsKey:
		l[c.entryKey] = withValue(l[c.entryKey], []string{c.tool, "approval_mode"}, c.decision)
	default:
		if !slices.Contains(stringsAt(l[c.entryKey]), c.tool) {
			names, _ := l[c.entryKey].([]any)
			l[c.entryKey] = append(slices.Clip(names), c.tool)
		}
	}
}

// is reports whether an entry already says the same.
func (l launch) is(e entry) bool {
	return bytes.Equal(encodeJSON(e.fields), encodeJSON(map[string]any(l)))
}

// Entry returns the JSON that makes a client start spine with this config.
func Entry(config string) string {
	l := launch{"command": executable(), "args": []string{"serve", "--config", config}}
	if env := placeEnv(); len(env) > 0 {
		l["env"] = env
	}
	text, _ := json.MarshalIndent(map[string]any{"mcpServers": map[string]launch{entryName: l}}, "", "  ")
	return string(text)
}
