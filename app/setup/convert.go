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
	"spine/configs/project"
)

// fields are the keys of an entry that spine can carry over, from any client.
type fields struct {
	Type          string            `json:"type"`
	Transport     string            `json:"transport"`
	TransportType string            `json:"transportType"`
	Command       commandWords      `json:"command"`
	Args          []scalar          `json:"args"`
	Env           map[string]scalar `json:"env"`
	Environment   map[string]scalar `json:"environment"`
	Cwd           string            `json:"cwd"`
	URL           string            `json:"url"`
	ServerURL     string            `json:"serverUrl"`
	HTTPURL       string            `json:"httpUrl"`
	Headers       map[string]scalar `json:"headers"`
	Disabled      bool              `json:"disabled"`
	Enabled       *bool             `json:"enabled"`
	Remote        bool              `json:"remote"`  // Zed runs it on the machine of a remote project
	Timeout       json.Number       `json:"timeout"` // in the client's unit

	DisabledTools []string `json:"disabledTools"`
	ExcludeTools  []string `json:"excludeTools"`
	IncludeTools  []string `json:"includeTools"`
	AutoApprove   []string `json:"autoApprove"`
	AlwaysAllow   []string `json:"alwaysAllow"`
	Trust         bool     `json:"trust"`

	// Codex has its own names.
	EnvVars      []string                     `json:"env_vars"`
	HTTPHeaders  map[string]scalar            `json:"http_headers"`
	EnvHeaders   map[string]string            `json:"env_http_headers"`
	BearerVar    string                       `json:"bearer_token_env_var"`
	ToolTimeout  json.Number                  `json:"tool_timeout_sec"`
	DeniedTools  []string                     `json:"disabled_tools"`
	EnabledTools []string                     `json:"enabled_tools"`
	DefaultMode  string                       `json:"default_tools_approval_mode"`
	ApprovalMode string                       `json:"approval_mode"`
	Tools        map[string]map[string]scalar `json:"tools"`
}

// What some keys of an entry are called, and Codex's approval modes.
const (
	trustKey      = "trust"
	codexToolsKey = "tools"
	codexPrompt   = "prompt"
	codexApprove  = "approve"
)

// droppable are the keys that a server works as well, and as safely, without.
const droppable = "name description comment comments note icon gallery registry version source " +
	"startup_timeout_sec startup_timeout_ms required supports_parallel_tool_calls"

// commandWords is a command, or a list of it and its arguments.
type commandWords []string

func (c *commandWords) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(c))
}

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
		err = fmt.Errorf("its %s has the wrong type", cmp.Or(wrong.Field, "command"))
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
		ignored := c.ID == ClaudeDesktop || configs.Match("[_/#$]*", key) // Claude Desktop has no keys of its own
		if !slices.Contains(known, key) && (miscased || !ignored) {
			return key
		}
	}
	return ""
}

// imported is an entry in spine's terms.
type imported struct {
	server    configs.Server
	rules     []toolRule // that the entry itself has
	only      []string   // the tools that it lists, if it names them
	variables []string   // of the client's environment, which must reach spine
}

// convert translates an entry. The error says why it has to stay in the client.
func (c Client) convert(from *clientServer) (imported, error) {
	f, err := from.decode()
	if err != nil {
		return imported{}, err
	}
	if unknown := c.foreignKey(from.entry); unknown != "" {
		return imported{}, fmt.Errorf("spine cannot carry over its key %q", unknown)
	}
	if f.Remote {
		return imported{}, errors.New("it runs on the machine of a remote project")
	}
	s, err := c.server(f)
	if err != nil {
		return imported{}, err
	}
	s.Name, s.Timeout = from.name, configs.Seconds(c.timeout.of(from.fields).Seconds())
	t := translator{dialect: c.variables, ownEnv: s.Env, workspace: workspaceOf(from.project)}
	s = s.Map(func(_, text string) string { return t.translate(text) })
	for _, name := range f.EnvVars {
		s.Env = texts(map[string]string{name: "${" + variable(name) + ":-}"}, s.Env)
	}
	result := imported{variables: slices.Concat(t.variables, f.EnvVars)}
	for header, name := range f.EnvHeaders {
		s.Headers = texts(s.Headers, map[string]string{header: "${" + variable(name) + ":-}"})
		result.variables = append(result.variables, name)
	}
	if f.BearerVar != "" {
		s.Headers = texts(s.Headers, map[string]string{"Authorization": "Bearer ${" + f.BearerVar + "}"})
		result.variables = append(result.variables, f.BearerVar)
	}
	start := clientDir
	if from.project != "" {
		s.Projects = []string{configs.Escape(from.project)}
		if c.editor {
			start = t.workspace
		}
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(from.except))) {
		s.ExceptProjects = append(s.ExceptProjects, configs.Escape(folder))
	}
	result.server = placed(s, start)
	result.rules, result.only = f.rules(), f.onlyTools()
	return result, t.err
}

// server returns what an entry starts or connects to, with its variables as written.
func (c Client) server(f fields) (s configs.Server, err error) {
	s = configs.DefaultServer()
	words := f.words()
	s.Command, s.Args = words[0], append([]string(nil), words[1:]...)
	s.Cwd, s.URL = f.Cwd, cmp.Or(f.HTTPURL, f.ServerURL, f.URL)
	s.Env, s.Headers = f.env(), texts(f.Headers, f.HTTPHeaders)
	s.Transport, err = transportOf(f, s)
	if err == nil && c.splitCommand {
		s.Command, s.Args, err = splitCommand(s.Command, s.Args)
	}
	if err == nil {
		s.Command, s.Args, err = unwrapCmd(s.Command, s.Args)
	}
	for i, arg := range s.Args {
		if c.expandsTilde && (arg == "~" || strings.HasPrefix(arg, "~/") || strings.HasPrefix(arg, `~\`)) {
			s.Args[i] = "${userHome}" + arg[1:]
		}
	}
	return s, err
}

// workspaceOf returns what stands for a folder in the config: ${PROJECT} where
// that is the same, since it follows a worktree.
func workspaceOf(folder string) string {
	if folder != "" && project.Find(folder).Root == folder {
		return "${PROJECT}"
	}
	return configs.Escape(folder)
}

// rules returns what an entry denies and allows, the more particular last.
func (f fields) rules() (rules []toolRule) {
	add := func(decision, entryKey string, tools ...string) {
		for _, tool := range tools {
			rules = append(rules, toolRule{pattern: configs.Literal(tool), decision: decision, entryKey: entryKey})
		}
	}
	add(deny, "", slices.Concat(f.DisabledTools, f.ExcludeTools, f.DeniedTools)...)
	add(allow, "autoApprove", f.AutoApprove...)
	add(allow, "alwaysAllow", f.AlwaysAllow...)
	if f.Trust {
		rules = append(rules, toolRule{pattern: "*", decision: allow, entryKey: trustKey})
	}
	if mode := cmp.Or(f.DefaultMode, f.ApprovalMode); mode != "" {
		rules = append(rules, toolRule{pattern: "*", decision: mode, entryKey: codexToolsKey})
	}
	for _, tool := range slices.Sorted(maps.Keys(f.Tools)) {
		if mode := f.Tools[tool]["approval_mode"]; mode != "" {
			add(string(mode), codexToolsKey, tool)
		}
		if f.Tools[tool]["enabled"] == "false" {
			add(deny, "", tool)
		}
	}
	return rules
}

// onlyTools returns nil unless the entry names the only tools to list.
func (f fields) onlyTools() (only []string) {
	if f.IncludeTools != nil || f.EnabledTools != nil {
		only = []string{}
	}
	for _, tool := range slices.Concat(f.IncludeTools, f.EnabledTools) {
		name, _, _ := strings.Cut(tool, "(") // Gemini CLI ignores the rest too
		only = append(only, name)
	}
	return only
}

func (f fields) off() bool { return f.Disabled || f.Enabled != nil && !*f.Enabled }

func (f fields) env() map[string]string { return texts(f.Env, f.Environment) }

// words returns the command, which may be empty, and its arguments.
func (f fields) words() []string {
	words := slices.Clone([]string(f.Command))
	if len(words) == 0 {
		words = []string{""}
	}
	for _, arg := range f.Args {
		words = append(words, string(arg))
	}
	return words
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

func transportOf(f fields, s configs.Server) (string, error) {
	switch kind := strings.ToLower(strings.TrimSpace(cmp.Or(f.Type, f.Transport, f.TransportType))); {
	case s.Command == "" && s.URL == "":
		return "", errors.New("it has neither a command nor a URL")
	case kind == "stdio", kind == "local", kind == "" && s.Command != "":
		return configs.TransportStdio, nil
	case kind == "sse":
		return configs.TransportSSE, nil
	case kind == "http" || configs.Match("streamable*http", kind):
		return configs.TransportHTTP, nil
	case kind != "" && kind != "remote":
		return "", fmt.Errorf("spine does not speak its transport, %q", kind)
	}
	// The clients try both; the address is all that tells them apart here.
	if u, err := url.Parse(s.URL); f.HTTPURL == "" && err == nil && path.Base(u.Path) == "sse" {
		return configs.TransportSSE, nil
	}
	return configs.TransportHTTP, nil
}

// clientDir is the folder that the client started spine in.
const clientDir = "${PWD}"

// unplaced frees a server from the client's folder if it has no use for it, so
// that the windows of all projects can share one copy.
func unplaced(cfg *configs.Config, s configs.Server) configs.Server {
	if s.Cwd == clientDir && cfg.WorksAnywhere(&s) {
		s.Cwd = ""
	}
	return s
}

// placed makes a server start where the client started it. In spine.toml,
// relative paths would start at that file.
func placed(s configs.Server, start string) configs.Server {
	if s.Transport != configs.TransportStdio {
		return s
	}
	relative := func(path string) bool { return !configs.Match(`[/\~$]*`, path) && !configs.Match("?:*", path) }
	if relative(s.Cwd) {
		s.Cwd = strings.TrimSuffix(start+"/"+s.Cwd, "/")
	}
	if relative(s.Command) && strings.ContainsAny(s.Command, `/\`) {
		s.Command = s.Cwd + "/" + s.Command
	}
	return s
}
