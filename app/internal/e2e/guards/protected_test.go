package guards

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/configs"
	"spine/ipc"
	"spine/testdata/need"
)

const certificate = "-----BEGIN CERTIFICATE-----\nTUlJQg==\n-----END CERTIFICATE-----\n"

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	command := exec.Command(need.Program(t, "git"), append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestGitShowsNoProtectedContentAndStagesNone(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	repo := filepath.Dir(h.Write("repo/.env", "REGION=quiet-harbour\n"))
	h.Write("repo/app.js", "plain code\n")
	h.Write("repo/.gitignore", "*.key\n")
	git(t, repo, "init")
	git(t, repo, "add", ".")
	git(t, repo, "commit", "-m", "first")
	h.Write("repo/.env", "REGION=loud-valley\n")
	h.Write("repo/app.js", "plain code, changed\n")
	h.Write("repo/ignored.key", "x")
	client := h.Config(harness.Server("git", need.Peer(t, "popular/python/bin/mcp-server-git"))).Serve()

	for tool, args := range map[string]object{"git_show": {"revision": "HEAD"}, "git_diff_unstaged": {}, "git_diff": {"target": "HEAD"}} {
		args["repo_path"] = repo
		shown := succeeds(t, client.Call(tool, args)).String()
		if strings.Contains(shown, "REGION") || !strings.Contains(shown, "plain code") || !strings.Contains(shown, "withheld") {
			t.Errorf("%s gave %s", tool, shown)
		}
	}
	fails(t, client.Call("git_show", object{"repo_path": repo, "revision": "HEAD:.env"}), "denied pattern")
	succeeds(t, client.Call("git_show", object{"repo_path": repo, "revision": "HEAD:app.js"}))

	stageAll := object{"repo_path": repo, "files": []string{"."}}
	succeeds(t, client.Call("git_add", stageAll))
	h.Write("repo/deep/.env.local", "A=1\n")
	fails(t, client.Call("git_add", stageAll), "it would stage")
	fails(t, client.Call("git_add", object{"repo_path": repo, "files": []string{"*.local"}}), "it would stage")
	succeeds(t, client.Call("git_add", object{"repo_path": repo, "files": []string{"app.js"}}))
}

func TestAWeakHintIsJudgedByContentAndTheRestIsOneKeyAway(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	root := filepath.Dir(h.Write("work/ca.pem", certificate))
	client := h.Config(fileServer(t, root)).Serve()
	read := func(name, content string) harness.Reply {
		return client.Call("read_text_file", object{"path": h.Write("work/"+name, content)})
	}
	succeeds(t, read("ca.pem", certificate+certificate))
	succeeds(t, read("id_ed25519.pub", "ssh-ed25519 AAAAC3Nza me@example.com\n"))
	succeeds(t, read("src/secrets.js", "export const load = () => process.env.S3_BUCKET ?? 'fallback'\n"))
	fails(t, read("src/secrets.py", "DB = 'tr0ub4dor-x'\n"), "denied pattern")
	fails(t, read("both.pem", certificate+strings.ReplaceAll(certificate, "CERTIFICATE", "PRIVATE KEY")), "denied pattern")
	fails(t, read("tests/master.key", "0123456789abcdef0123456789abcdef"), "denied pattern")
	succeeds(t, client.Call("move_file", object{"source": root + "/tests", "destination": root + "/spec"}))

	key := object{"path": filepath.Join(root, "spec", "master.key")}
	fails(t, client.Call("read_text_file", key), "denied pattern")
	grant := configs.Grant{Kind: configs.GrantPath, Value: key["path"].(string)}
	session := proxies(h).Look(t.Context())[0].Sessions[0].ID
	command(t, h, ipc.Command{Action: ipc.ActionGrant, Session: session, Grant: grant, Decision: ipc.DecisionApprove})
	succeeds(t, client.Call("read_text_file", key))
	fails(t, client.Call("read_text_file", key), "denied pattern")
	command(t, h, ipc.Command{Action: ipc.ActionGrant, Session: session, Grant: grant, Decision: ipc.DecisionSession})
	succeeds(t, client.Call("read_text_file", key))
	succeeds(t, client.Call("read_text_file", key))
	fails(t, read("both.pem", "x"), "denied pattern")
}
