// Package keys shows the effect of the config keys and flags that no feature's
// own folder does, and checks that no key is left without such a test.
package keys

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/configs"
	"spine/testdata/need"
)

// effect is one probe, which gives a sign only with a setting, or only without it.
type effect struct {
	key     string
	base    string // the config's end; it follows the keys of the server "one"
	setting string // one more line, in the last table of base
	probe   func(*trial) string
	appears string
	goes    string
}

// trial is a home whose config the probe may still extend.
type trial struct {
	*harness.Home
	t      *testing.T
	config string
}

// serve starts spine on the mock server, with these tools or its built-in ones.
func (x *trial) serve(script mock.Script) *harness.Client {
	return x.Config(x.Mock("one", script), x.config).Serve()
}

func TestEachKeyHasItsEffect(t *testing.T) {
	t.Parallel()
	for _, e := range effects() {
		t.Run(e.key, func(t *testing.T) {
			t.Parallel()
			observe := func(config string) string { return e.probe(&trial{harness.NewHome(t), t, config}) }
			without, with := observe(e.base), observe(e.base+"\n"+e.setting)
			sign, there, absent := e.appears, with, without
			if sign == "" {
				sign, there, absent = e.goes, without, with
			}
			if !strings.Contains(there, sign) || strings.Contains(absent, sign) {
				t.Errorf("the sign is %q; without the setting:\n%s\nwith it:\n%s", sign, without, with)
			}
		})
	}
}

// elsewhere lists, by folder of app/internal/e2e, the keys whose effect is shown there.
var elsewhere = map[string]string{
	"relay": `spine.log_level spine.log_file servers.name servers.command servers.args servers.env servers.cwd servers.enabled
		servers.timeout_seconds servers.max_retries servers.circuit_breaker_threshold servers.lazy servers.idle_seconds
		minifier.level tool_aliases.enabled tool_aliases.aliases latency.warn_seconds
		security.audit_all_tool_calls security.max_message_size security.allowed_commands`,
	"remote": `servers.url servers.headers servers.oauth.client_id servers.oauth.client_secret servers.oauth.scopes
		servers.headers_command servers.tls_ca servers.tls_cert servers.tls_key servers.oauth.grant servers.oauth.private_key
		servers.oauth.issuer servers.oauth.redirect_host servers.oauth.params
		servers.oauth.callback_port http.tls_cert http.tls_key http.behind_tls_proxy http.allowed_hosts http.allowed_origins
		http.session_idle_seconds clients.name clients.token clients.servers`,
	"guards": `servers.jail security.global_rate_limit security.per_tool_rate_limit security.path.allowed_roots
		security.path.denied_patterns security.path.allowed_patterns security.path.max_file_size security.tools.pattern
		security.tools.server security.tools.action security.tools.rate_limit security.tools.require_confirmation
		security.tools.effect approvals.confirm_destructive approvals.ask approvals.wait_seconds approvals.expire_seconds`,
	"scanning": `injection.action injection.exceptions.tool`,
	"tokens":   `routing.max_tools routing.always_include routing.embedding_model memory.max_result_tokens`,
	"trail":    `spine.audit_db token_budget.daily_limit token_budget.warn_at token_budget.action`,
	"team":     `store.url clients.daily_limit`,
	"webhooks": `webhooks.hooks.url webhooks.hooks.events webhooks.hooks.format`,
	"setup": `minifier.preserve_required servers.clients servers.projects servers.except_projects
		security.tools.clients security.tools.projects`,
}

func TestNoKeyIsLeftOut(t *testing.T) {
	var shown []string
	for _, e := range effects() {
		shown = append(shown, e.key)
	}
	for folder, keys := range elsewhere {
		tests := testsIn(t, folder)
		for key := range strings.FieldsSeq(keys) {
			shown = append(shown, key)
			if name := key[strings.LastIndexByte(key, '.')+1:]; !regexp.MustCompile(name + `\b`).MatchString(tests) {
				t.Errorf("no test in %s sets %s", folder, key)
			}
		}
	}
	all := leaves("", reflect.TypeFor[configs.Config]())
	for _, key := range all {
		if !slices.Contains(shown, key) {
			t.Errorf("no test shows the effect of %s", key)
		}
	}
	t.Logf("%d keys, %d of them shown here", len(all), len(effects()))
}

func testsIn(t *testing.T, folder string) (text string) {
	files, _ := filepath.Glob(filepath.Join(need.Root(t), "app", "e2e", folder, "*_test.go"))
	for _, file := range files {
		source, _ := os.ReadFile(file)
		text += string(source)
	}
	return text
}

// leaves lists the keys that hold a value, from key down.
func leaves(key string, kind reflect.Type) (keys []string) {
	if kind.Kind() == reflect.Slice {
		kind = kind.Elem()
	}
	if kind.Kind() != reflect.Struct {
		return []string{key[1:]}
	}
	for field := range kind.Fields() {
		if name := field.Tag.Get("toml"); name != "-" {
			keys = append(keys, leaves(key+"."+name, field.Type)...)
		}
	}
	return keys
}
