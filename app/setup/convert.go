package setup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"spine/configs"
)

// fields are the keys of an entry that spine can carry over, from any client.
type fields struct {
	Type      string            `json:"type"`
	Transport string            `json:"transport"`
	Command   string            `json:"command"`
	Args      []scalar          `json:"args"`
	Env       map[string]scalar `json:"env"`
	Cwd       string            `json:"cwd"`
	URL       string            `json:"url"`
	ServerURL string            `json:"serverUrl"`
	HTTPURL   string            `json:"httpUrl"`
	Headers   map[string]scalar `json:"headers"`
	Disabled  bool              `json:"disabled"`
	Enabled   *bool             `json:"enabled"`
	Timeout   json.Number       `json:"timeout"` // milliseconds

	DisabledTools []string `json:"disabledTools"`
	ExcludeTools  []string `json:"excludeTools"`

	// Codex has its own names.
	EnvVars     []string          `json:"env_vars"`
	HTTPHeaders map[string]scalar `json:"http_headers"`
	EnvHeaders  map[string]string `json:"env_http_headers"`
	BearerVar   string            `json:"bearer_token_env_var"`
	ToolTimeout json.Number       `json:"tool_timeout_sec"`
	DeniedTools []string          `json:"disabled_tools"`
}

// droppable are the keys that a server works as well, and as safely, without.
const droppable = "name description comment comments note icon gallery registry version trust autoApprove alwaysAllow " +
	"startup_timeout_sec startup_timeout_ms required"

// scalar is a string, or a number or boolean that stands for one.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '{' || data[0] == '[' || data[0] == 'n' {
		return fmt.Errorf("%.20s stands where a string belongs", data)
	}
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// decode reads the keys that spine knows.
func (e entry) decode() (f fields, err error) {
	if _, ok := e.fields.(map[string]any); !ok {
		return f, errors.New("it is not a server's entry")
	}
	data, err := json.Marshal(e.fields)
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("its %s has the wrong type", wrong.Field)
	}
	return f, err
}

// foreignKey returns a key of an entry that may mean something to the client,
// and means nothing to spine, or that differs from a known one only by case.
func (c Client) foreignKey(e entry) string {
	known := strings.Fields(droppable)
	for field := range reflect.TypeFor[fields]().Fields() {
		known = append(known, field.Tag.Get("json"))
	}
	object, _ := e.fields.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		miscased := slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key) })
		ignored := c.ID == DefaultClient || configs.Match("[_/#$]*", key) // Claude Desktop has no keys of its own
		if !slices.Contains(known, key) && (miscased || !ignored) {
			return key
		}
	}
	return ""
}

// imported is an entry in spine's terms.
type imported struct {
	server    configs.Server
	denied    []string // tools that the client had switched off
	variables []string // of the client's environment, which must reach spine
}

// convert translates an entry. The error says why it has to stay in the client.
func (c Client) convert(e entry) (imported, error) {
	f, err := e.decode()
	switch unknown := c.foreignKey(e); {
	case err != nil:
		return imported{}, err
	case f.off():
		return imported{}, errors.New("it is switched off")
	case unknown != "":
		return imported{}, fmt.Errorf("spine cannot carry over its key %q", unknown)
	}
	s := configs.DefaultServer()
	s.Name, s.Command, s.Cwd, s.URL = e.name, f.Command, f.Cwd, cmp.Or(f.HTTPURL, f.ServerURL, f.URL)
	s.Args, s.Env, s.Headers = f.args(), texts(f.Env), texts(f.Headers, f.HTTPHeaders)
	milliseconds, _ := f.Timeout.Float64()
	seconds, _ := f.ToolTimeout.Float64()
	s.Timeout = max(s.Timeout, configs.Seconds(milliseconds/1000), configs.Seconds(seconds))
	s.Transport, err = c.transport(f, s.URL)
	if err != nil {
		return imported{}, err
	}
	if c.ID == "cursor" {
		s.Command, s.Args, err = splitCommand(s.Command, s.Args)
		if err != nil {
			return imported{}, err
		}
	}
	s.Command, s.Args, err = unwrapCmd(s.Command, s.Args)
	if err != nil {
		return imported{}, err
	}
	result := imported{denied: slices.Concat(f.DisabledTools, f.ExcludeTools, f.DeniedTools), variables: f.EnvVars}
	s = s.Map(func(_, text string) string {
		text, variables, problem := c.variables.translate(text)
		result.variables, err = append(result.variables, variables...), cmp.Or(err, problem)
		return text
	})
	fromEnv := map[string]string{}
	for header, variable := range f.EnvHeaders {
		fromEnv[header], result.variables = "${"+variable+":-}", append(result.variables, variable)
	}
	if f.BearerVar != "" {
		fromEnv["Authorization"], result.variables = "Bearer ${"+f.BearerVar+"}", append(result.variables, f.BearerVar)
	}
	s.Headers = texts(s.Headers, fromEnv)
	result.server = placed(s)
	return result, err
}

func (f fields) off() bool { return f.Disabled || f.Enabled != nil && !*f.Enabled }

func (f fields) args() (args []string) {
	for _, arg := range f.Args {
		args = append(args, string(arg))
	}
	return args
}

// texts merges tables. With nothing in them it returns nil, which is not written.
func texts[T ~string](tables ...map[string]T) (merged map[string]string) {
	for _, table := range tables {
		for name, value := range table {
			if merged == nil {
				merged = map[string]string{}
			}
			merged[name] = string(value)
		}
	}
	return merged
}

func (c Client) transport(f fields, address string) (string, error) {
	switch kind := strings.ToLower(strings.TrimSpace(cmp.Or(f.Type, f.Transport))); {
	case f.Command == "" && address == "":
		return "", errors.New("it has neither a command nor a URL")
	case kind == "stdio", kind == "" && f.Command != "":
		return configs.TransportStdio, nil
	case kind == "sse":
		return configs.TransportSSE, nil
	case kind == "http" || configs.Match("streamable*http", kind):
		return configs.TransportHTTP, nil
	case kind != "":
		return "", fmt.Errorf("spine does not speak its transport, %q", kind)
	}
	// The clients try both; the address is all that tells them apart here.
	if u, err := url.Parse(address); f.HTTPURL == "" && err == nil &&
		(path.Base(u.Path) == "sse" || c.ID == "gemini" && path.Base(u.Path) != "mcp") {
		return configs.TransportSSE, nil
	}
	return configs.TransportHTTP, nil
}

// clientDir is the folder that the client started spine in.
const clientDir = "${PWD}"

// placed makes a server start where the client started it. In spine.toml,
// relative paths would start at that file.
func placed(s configs.Server) configs.Server {
	if s.Transport != configs.TransportStdio {
		return s
	}
	relative := func(path string) bool { return !configs.Match(`[/\~$]*`, path) && !configs.Match("?:*", path) }
	if relative(s.Cwd) {
		s.Cwd = strings.TrimSuffix(clientDir+"/"+s.Cwd, "/")
	}
	if relative(s.Command) && strings.ContainsAny(s.Command, `/\`) {
		s.Command = s.Cwd + "/" + s.Command
	}
	return s
}
