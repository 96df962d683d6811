package clients

import (
	"strings"

	"github.com/BurntSushi/toml"
)

// BytesPerToken turns a client's limit on length into one on tokens. Ordinary text has fewer.
const BytesPerToken = 5

// Context is what a client puts before its model. The zero value sends every
// definition and every result whole.
type Context struct {
	// Defers is set if it sends a definition only once the model has searched for
	// it. With Names, the model is sent the tool's name until then.
	Defers, Names bool
	// ToolOverhead is the tokens that it adds to each definition.
	ToolOverhead int
	// DropsKeywords are those that it takes out of a schema.
	DropsKeywords []string

	// Structured is set if structured content is shown in place of the text, and Text if it never is.
	Structured, Text bool
	// ParsesText is set if it takes text that is JSON for missing structured content, and fails unless that is an object.
	ParsesText bool
	// MaxResult is how many bytes of a result it shows whole. Of a larger one, the model gets
	// KeptResult, and of one above RefusedResult only an error.
	MaxResult, KeptResult, RefusedResult int
	// RoomKey is the member of a tool's _meta that raises MaxResult.
	RoomKey string
}

// ResultTokens returns a max_result_tokens at which the client cuts nothing, or 0 if none is known.
func (c Context) ResultTokens() int { return c.MaxResult / BytesPerToken }

func codexContext() Context {
	return Context{
		Defers: true, ToolOverhead: 9, Structured: true, MaxResult: 48_000, KeptResult: 48_000,
		DropsKeywords: []string{
			"$schema", "title", "default", "format", "pattern", "examples", "propertyNames",
			"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems",
		},
	}
}

// LocalContext returns Context as the user's settings change it.
func (c Client) LocalContext() Context {
	if c.adjust == nil {
		return c.Context
	}
	return c.adjust(c.Context, c.Home)
}

// codexSettings applies Codex's limit on output. It does less for a model that it does not know.
func codexSettings(context Context, home Home) Context {
	var settings struct {
		Model  string
		Tokens int `toml:"tool_output_token_limit"`
	}
	_, _ = toml.DecodeFile(home.Path("config.toml"), &settings) // without it, the defaults hold
	if settings.Model != "" && !strings.HasPrefix(settings.Model, "gpt-") || strings.HasPrefix(settings.Model, "gpt-oss") {
		context.Defers, context.MaxResult = false, 12_000
	}
	if settings.Tokens > 0 {
		context.MaxResult = settings.Tokens * 48 / 10
	}
	context.KeptResult = context.MaxResult
	return context
}
