// Package configs reads, checks, watches and edits spine.toml. A Config is
// never modified once it is loaded, so it may be shared freely.
package configs

// Config is spine.toml with defaults filled in and paths made absolute.
//
// Tags state what a key accepts: "in" lists its words, "min" and "max" bound a
// number (none is negative), and "is" marks a path, a glob, a path glob or a
// project. A pointer is nil while its key or table is absent.
type Config struct {
	Path  string `toml:"-"` // of the file; empty for Default
	Found bool   `toml:"-"` // nobody named the file, so it runs only while it is trusted

	Checkout string `toml:"-"` // that In has filled in

	UserProfiles []*Profile `toml:"-"` // from the folder profiles beside it

	Spine       Spine       `toml:"spine"`
	Servers     []Server    `toml:"servers"`
	Routing     Routing     `toml:"routing"`
	Minifier    Minifier    `toml:"minifier"`
	StateGuard  StateGuard  `toml:"state_guard"`
	Changes     History     `toml:"changes"`
	TokenBudget TokenBudget `toml:"token_budget"`
	ToolAliases ToolAliases `toml:"tool_aliases"`
	ToolCache   ToolCache   `toml:"tool_cache"`
	Plugins     Plugins     `toml:"plugins"`
	Webhooks    Webhooks    `toml:"webhooks"`
	Security    Security    `toml:"security"`
	Approvals   Approvals   `toml:"approvals"`
	Injection   Injection   `toml:"injection"`
	Flow        Flow        `toml:"flow"`
	Memory      Memory      `toml:"memory"`
	UI          UI          `toml:"ui"`
	Latency     Latency     `toml:"latency"`
	HTTP        HTTP        `toml:"http"`
	Clients     []Client    `toml:"clients"`
	Store       Store       `toml:"store"`

	scoped       bool `toml:"-"` // some servers or rules await For
	projectPaths bool `toml:"-"` // some paths await In
}

// Spine holds the settings of the process.
type Spine struct {
	LogLevel string `toml:"log_level" in:"debug info warn error security"`
	LogFile  string `toml:"log_file" is:"path"`
	AuditDB  string `toml:"audit_db" is:"path"`
}

// Server is one MCP server. Variables in it are still unexpanded.
type Server struct {
	Name             string            `toml:"name"`
	Command          string            `toml:"command"`
	Args             []string          `toml:"args"`
	Env              map[string]string `toml:"env"`
	Cwd              string            `toml:"cwd"` // the config's folder unless set
	Transport        string            `toml:"transport" in:"stdio sse streamable-http"`
	URL              string            `toml:"url"`
	Headers          map[string]string `toml:"headers"`
	HeadersCommand   []string          `toml:"headers_command"` // a program that prints more headers, and its arguments
	TLSCA            string            `toml:"tls_ca"`
	TLSCert          string            `toml:"tls_cert"`
	TLSKey           string            `toml:"tls_key"`
	OAuth            OAuth             `toml:"oauth"`
	Enabled          bool              `toml:"enabled"`
	Timeout          Seconds           `toml:"timeout_seconds" min:"0.001"` // 0, when unset, leaves the limit to the client
	MaxRetries       int               `toml:"max_retries"`                 // of connecting only
	BreakerThreshold int               `toml:"circuit_breaker_threshold"`
	TokenLimit       int64             `toml:"token_limit"`
	Lazy             *bool             `toml:"lazy"` // nil starts it on first use, and keeps it
	Idle             Seconds           `toml:"idle_seconds" min:"0.001"`
	Share            string            `toml:"share" in:"all project none"` // empty goes by its profile and its revision
	Jail             bool              `toml:"jail"`                        // false where paths are not local files
	Sandbox          *Sandbox          `toml:"sandbox"`
	Profile          string            `toml:"profile"`           // a name, or NoProfile; empty recognises the server
	Clients          []string          `toml:"clients" is:"glob"` // nil means all, as for projects
	Projects         []string          `toml:"projects" is:"project"`
	ExceptProjects   []string          `toml:"except_projects" is:"project"`
}

// The values of Server.Transport.
const (
	TransportStdio = "stdio"
	TransportSSE   = "sse"
	TransportHTTP  = "streamable-http"
)

// The values of Server.Share.
const (
	ShareAll     = "all"
	ShareProject = "project"
	ShareNone    = "none"
)

// Routing decides which tools are listed.
type Routing struct {
	MaxTools            int      `toml:"max_tools"` // 0 lists everything
	AlwaysInclude       []string `toml:"always_include" is:"glob"`
	EmbeddingModel      string   `toml:"embedding_model"` // all-MiniLM-L6-v2, a folder, or none
	Rerank              bool     `toml:"rerank"`
	SimilarityThreshold float64  `toml:"similarity_threshold" max:"1"`
}

// Minifier decides how much of a tool's definition is listed.
type Minifier struct {
	Level                int  `toml:"level" max:"3"`
	MaxDescriptionLength int  `toml:"max_description_length" min:"1"`
	PreserveRequired     bool `toml:"preserve_required"`
}

// StateGuard stops writes to files that changed since they were read.
type StateGuard struct {
	Enabled         bool     `toml:"enabled"`
	WatchPaths      []string `toml:"watch_paths" is:"path"` // empty means any local file
	IgnorePatterns  []string `toml:"ignore_patterns" is:"path glob"`
	MaxTrackedFiles int      `toml:"max_tracked_files" min:"1"`
	MaxPinFiles     int      `toml:"max_pin_files"`
	SnippetLength   int      `toml:"snippet_length"`
}

// TokenBudget limits the tokens of a day.
type TokenBudget struct {
	DailyLimit int64   `toml:"daily_limit"` // 0 only counts
	WarnAt     float64 `toml:"warn_at" max:"1"`
	Action     string  `toml:"action" in:"warn block"`
}

// ToolAliases renames tools.
type ToolAliases struct {
	Enabled bool              `toml:"enabled"`
	Aliases map[string]string `toml:"aliases"` // original or qualified name = shown name
}

// ToolCache answers repeated reads from memory.
type ToolCache struct {
	Enabled        bool     `toml:"enabled"`
	CacheableTools []string `toml:"cacheable_tools" is:"glob"`
	TTL            Seconds  `toml:"ttl_seconds" min:"0.001"`
	MaxEntries     int      `toml:"max_entries" min:"1"`
}

// Plugins selects the user's own hooks.
type Plugins struct {
	Enabled   bool     `toml:"enabled"`
	Directory string   `toml:"directory" is:"path"`
	AllowList []string `toml:"allow_list"` // empty allows all
	DenyList  []string `toml:"deny_list"`  // wins over AllowList
	Python    string   `toml:"python"`     // the interpreter; empty looks on PATH
	Timeout   Seconds  `toml:"timeout_seconds" min:"0.001"`
}

// Webhooks sends events to other services.
type Webhooks struct {
	Enabled bool   `toml:"enabled"`
	Hooks   []Hook `toml:"hooks"`
}

// Hook is one receiver of events. Variables in it are still unexpanded.
type Hook struct {
	URL     string            `toml:"url"`
	Events  []string          `toml:"events" in:"security budget_warn budget_exceeded tool_blocked policy_deny rate_limited approval_pending latency all"`
	Format  string            `toml:"format" in:"json slack discord"`
	Headers map[string]string `toml:"headers"`
	Timeout Seconds           `toml:"timeout" min:"0.001"`
}

// Security holds the guards' settings.
type Security struct {
	ScrubLogs        bool     `toml:"scrub_secrets_in_logs"`
	ScrubResponses   bool     `toml:"scrub_secrets_in_responses"`
	AuditAllCalls    bool     `toml:"audit_all_tool_calls"` // false omits successful reads
	MaxMessageSize   int      `toml:"max_message_size" min:"256"`
	GlobalRateLimit  int      `toml:"global_rate_limit"`   // calls a minute; 0 is off
	PerToolRateLimit int      `toml:"per_tool_rate_limit"` // calls a minute; 0 is off
	AllowedCommands  []string `toml:"allowed_commands"`    // nil allows anything but a shell
	PinTools         string   `toml:"pin_tools" in:"alert strict off"`
	Path             Path     `toml:"path"`
	Tools            []Rule   `toml:"tools"`
}

// Path is the path jail.
type Path struct {
	AllowedRoots    []string `toml:"allowed_roots" is:"path"` // nil sets no limit
	DeniedPatterns  []string `toml:"denied_patterns" is:"path glob"`
	AllowedPatterns []string `toml:"allowed_patterns" is:"path glob"`
	MaxFileSize     int64    `toml:"max_file_size"` // 0 sets no limit
}

// Rule is one entry of [[security.tools]]. The first that matches a tool wins.
type Rule struct {
	Pattern             string   `toml:"pattern" is:"glob"`
	Server              string   `toml:"server" is:"glob"`
	Action              string   `toml:"action" in:"allow deny audit"`
	RateLimit           int      `toml:"rate_limit"`
	RequireConfirmation *bool    `toml:"require_confirmation"` // nil leaves it to confirm_destructive
	Effect              string   `toml:"effect" in:"read write destructive"`
	Returns             []string `toml:"returns" in:"untrusted private"` // nil leaves it to spine, as for sends_to
	SendsTo             []string `toml:"sends_to"`
	Paths               []string `toml:"paths" is:"path glob"` // nil means every call; RuleFor passes over the others
	Clients             []string `toml:"clients" is:"glob"`    // nil means all, as for projects
	Projects            []string `toml:"projects" is:"project"`
	FromProject         bool     `toml:"-"` // it is in a project's own file
}

// Approvals decides which calls wait for a person, and for how long.
type Approvals struct {
	ConfirmDestructive bool    `toml:"confirm_destructive"`
	AfterInjection     bool    `toml:"after_injection"`
	Ask                string  `toml:"ask" in:"auto cockpit client"`
	Wait               Seconds `toml:"wait_seconds"`
	Expire             Seconds `toml:"expire_seconds" min:"0.001"`
}

// Injection decides what happens to text that addresses the model.
type Injection struct {
	Action     string      `toml:"action" in:"flag log strip block"`
	Exceptions []Exception `toml:"exceptions"`
}

// Exception exempts hits from the injection guard. Empty fields match anything.
type Exception struct {
	Server   string   `toml:"server" is:"glob"`
	Tool     string   `toml:"tool" is:"glob"`
	Category Category `toml:"category"`
}

// Category is a kind of injection.
type Category string

// The categories.
const (
	SystemOverride      Category = "system_override"
	RoleInjection       Category = "role_injection"
	FakeSystemTags      Category = "fake_system_tags"
	InstructionOverride Category = "instruction_override"
	Jailbreak           Category = "jailbreak"
	HiddenInstruction   Category = "hidden_instruction"
	DataExfiltration    Category = "data_exfiltration"
	EncodedPayload      Category = "encoded_payload"
)

const categories = SystemOverride + " " + RoleInjection + " " + FakeSystemTags + " " + InstructionOverride + " " +
	Jailbreak + " " + HiddenInstruction + " " + DataExfiltration + " " + EncodedPayload

// Flow decides where a session may send data once it has had both untrusted and private results.
type Flow struct {
	Action              string   `toml:"action" in:"hold log off"`
	TrustedDestinations []string `toml:"trusted_destinations" is:"glob"`
}

// Memory keeps recent results for spine_recall.
type Memory struct {
	MaxEntries      int     `toml:"max_entries"`
	TTL             Seconds `toml:"ttl_seconds" min:"0.001"`
	MaxResultTokens int     `toml:"max_result_tokens"` // 0 never pages
}

// UI holds the cockpit's settings.
type UI struct {
	Theme string            `toml:"theme" in:"auto dark light ansi"`
	Keys  map[string]string `toml:"keys"` // action = keys, separated by spaces
}

// Latency says when a server counts as slow.
type Latency struct {
	Warn Seconds `toml:"warn_seconds" min:"0.001"`
}

// HTTP holds the settings of serve --http.
type HTTP struct {
	TLSCert        string   `toml:"tls_cert" is:"path"`
	TLSKey         string   `toml:"tls_key" is:"path"`
	BehindTLSProxy bool     `toml:"behind_tls_proxy"`
	AllowedHosts   []string `toml:"allowed_hosts"`
	AllowedOrigins []string `toml:"allowed_origins"`
	SessionIdle    Seconds  `toml:"session_idle_seconds" min:"0.001"`
}

// Client is a named user of serve --http. Token is still unexpanded.
type Client struct {
	Name       string   `toml:"name"`
	Token      string   `toml:"token" is:"filled"` // none describes a client on stdio
	Servers    []string `toml:"servers"`           // nil sees all
	DailyLimit int64    `toml:"daily_limit"`

	// Each stands in for the general setting, unless it is nil.
	MaxTools        *int `toml:"max_tools"`
	MinifierLevel   *int `toml:"minifier_level" max:"3"`
	MaxResultTokens *int `toml:"max_result_tokens"`
}

// Store moves the trail to PostgreSQL. URL is still unexpanded.
type Store struct {
	URL string `toml:"url"`
}

// History is [changes]: what is kept so that a call can be undone.
type History struct {
	Enabled  bool    `toml:"enabled"`
	KeepDays float64 `toml:"keep_days" min:"0.000001"`
	MaxBytes int64   `toml:"max_bytes" min:"1"`
}
