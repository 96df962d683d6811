package jail

import (
	"testing"

	"spine/configs/clients"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
)

func TestAChartsSecretsAreJudgedByTheirContent(t *testing.T) {
	w := newWorld(t, "")
	const head = "apiVersion: external-secrets.io/v1beta1\nkind: Secret\ntype: Opaque\ndata:\n"
	for data, refusal := range map[string]string{
		"  url: {{ .Values.url | b64enc | quote }}\n": "",
		"  url: cG9zdGdyZXM6Ly9kYi9hcHA=\r\n":         denied,
		"  url: \"cG9zdGdyZXM6Ly9k/i9hcHAx\"\n":       denied,
		"  pin: 'aGVsbG=='\n":                         denied,
		"  pin: aGVsbG==\n":                           denied,
	} {
		w.write("proj/templates/secrets.yaml", head+data)
		w.paths(refusal, "@/proj/templates/secrets.yaml")
	}
}

func TestAClientReadsItsCommittedSettingsUnlessTheyHoldASecret(t *testing.T) {
	w := newWorld(t, "")
	for settings, allowed := range map[string]bool{
		`{"model":"claude-sonnet-4-5","mcpServers":{"context7":{"args":["mcp-server-git==2026.10.19"]}}}`:          true,
		`{"permissions":{"allow":["Bash(python3:*)"]},"mcpServers":{"Context7":{"args":["context7-mcp@latest"]}}}`: true,
		`{"mcpServers":{"a":{"args":["-U","sa","-P","Str0ng!Passw0rd"]}}}`:                                         false,
		`{"mcpServers":{"a":{"args":["-U","sa","-P","P@ssw0rd"]}}}`:                                                false,
		`{"mcpServers":{"a":{"args":["--id","9f8e7d6c5b4a39281706"]}}}`:                                            false,
		`{"mcpServers":{"a":{"url":"https://a.example/s/Zk3jQ9xLm2Pw7vTb/mcp"}}}`:                                  false,
	} {
		w.write("proj/.mcp.json", settings)
		c := calltest.Call(&call.Session{Program: clients.Identify("claude-code", "")}, readFile, wire.Object{"path": w.at("@/proj/.mcp.json")})
		c.Phase = call.Before
		if refusal := w.Check(c); (refusal == nil) != allowed {
			t.Errorf("%s: allowed is not %v", settings, allowed)
		}
	}
}
