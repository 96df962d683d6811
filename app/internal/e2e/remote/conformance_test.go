package remote_test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func runSuite(t *testing.T, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*wait.Patience)
	defer cancel()
	suite := exec.CommandContext(ctx, program, args...)
	suite.Dir, suite.Env, suite.WaitDelay = t.TempDir(), env, wait.Patience
	out, err := suite.CombinedOutput()
	return string(out), err
}

// runScenarios wants each of the names, with prefix, to pass.
func runScenarios(t *testing.T, env []string, prefix, names string, args ...string) {
	scenarios := strings.Fields(names)
	for i := range scenarios {
		scenarios[i] = prefix + scenarios[i]
	}
	runner := nodeScript(t, "scenarios.mjs")
	rest, err := runSuite(t, env, runner[0], append([]string{runner[1], strings.Join(scenarios, " ")}, args...)...)
	for _, scenario := range scenarios {
		var out string
		out, rest, _ = strings.Cut(rest, scenario+" exited with ")
		if !strings.HasPrefix(rest, "0\n") {
			t.Errorf("%s failed (%v):\n%s", scenario, err, out)
		}
	}
}

// The official suite, with spine's default settings between it and its fixture.
func TestConformance(t *testing.T) {
	t.Parallel()
	for revision, required := range map[string]int{"2025-11-25": 30, "2026-07-28": 37} {
		for _, upstream := range []string{"stdio", "http"} {
			t.Run(revision+"/"+upstream, func(t *testing.T) {
				t.Parallel()
				fixture := need.Peer(t, "bin/everything-server")
				entry := harness.Server("fixture", fixture)
				if upstream == "http" {
					port := freePort(t)
					background(t, port, exec.Command(fixture, "-http=127.0.0.1:"+port, fmt.Sprint("-stateless=", required == 37)))
					entry = remoteServer("fixture", "http://127.0.0.1:"+port)
				}
				home := harness.NewHome(t).Config(entry)
				out, err := runSuite(t, home.Env, need.NodeProgram(t, "conformance"), "server", "--url", home.Listen("--no-auth").URL, "--requirements", revision)

				_, summary, _ := strings.Cut(out, "SUMMARY")
				all, unscored, _ := strings.Cut(summary, "Not scored")
				passed := 0
				for _, line := range regexp.MustCompile(`✓ (\S+): \d+ passed, 0 failed`).FindAllStringSubmatch(all, -1) {
					if !strings.Contains(unscored, " "+line[1]+" ") {
						passed++
					}
				}
				t.Logf("%d of %d", passed, required)
				if err != nil || passed != required {
					t.Errorf("%v\n%s", err, out)
				}
				if required == 37 {
					harness.WantIn(t, all, "✓ http-header-validation", "✓ http-custom-header-server-validation")
				}
			})
		}
	}
}

// The scenarios of the tasks extension, with the mock as their fixture. Left out
// is tasks-required-task-error: spine waits for the task of a client that takes
// none, where that scenario wants an error.
func TestConformanceOfTasks(t *testing.T) {
	t.Parallel()
	need.NodeProgram(t, "conformance")
	home := harness.NewHome(t)
	url := home.Config(home.Mock("fixture", mock.Script{Revision: "2026-07-28", Tasks: true})).Listen("--no-auth").URL
	runScenarios(t, home.Env, "tasks-", `lifecycle capability-negotiation wire-fields request-state-removal mrtr-input
		request-headers dispatch-and-envelope status-notifications mrtr-composition`, "server", "--url", url)
}

// The suite's servers and authorisation servers, with spine as their client.
// The scenarios left out need what docs/remote.md lists as missing.
func TestConformanceOfLogin(t *testing.T) {
	t.Parallel()
	driver := strings.Join(nodeScript(t, "conformance-client.mjs"), " ")
	env := append(harness.NewHome(t).Env, "SPINE="+harness.Binary(t))
	// In turn: all at once, they can stall the suite until its connections time out.
	runScenarios(t, env, "auth/", `
		metadata-default metadata-var1 metadata-var2 metadata-var3 metadata-issuer-mismatch resource-mismatch
		scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
		token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none pre-registration
		basic-cimd client-credentials-basic client-credentials-jwt
		offline-access-scope offline-access-not-supported authorization-server-migration
		iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized
		2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback`, "client", "--command", driver, "--timeout", "240000")
}
