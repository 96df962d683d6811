package proxy

import (
	"path/filepath"
	"slices"
	"testing"

	"spine/proxy/call/calltest"
)

// Each row says that the outer stage precedes the inner ones: it sees a call
// before them, and the result after them.
var stageOrder = []struct {
	outer  string
	inner  []string
	reason string
}{
	{"audit", []string{"recover"}, "a call that a stage crashes on still leaves its row"},
	{"recover", []string{"plugins"}, "a fault in any guard refuses the call"},
	{"access", []string{"policy", "jail", "approval", "stateguard", "cache"}, "every guard goes by the one reading, which is also the first to be made anew after an approval"},
	{"plugins", []string{"access", "policy", "jail", "approval"}, "the guards and the person judge the arguments that will be sent"},
	{"policy", []string{"catalog"}, "a denied tool is refused with its rule, not merely as hidden"},
	{"jail", []string{"ratelimit", "approval", "cache"}, "a refused path costs no allowance, asks nobody, and has no cached answer"},
	{"ratelimit", []string{"approval"}, "a model cannot flood a person with prompts"},
	{"budget", []string{"approval", "memory", "cache"}, "nobody is asked about a call over budget, and what the model gets is what counts"},
	{"approval", []string{"cache", "server.start", "audit.commit"}, "a held call has no answer, and is not recorded as forwarded"},
	{"stateguard.precheck", []string{"approval"}, "nobody is asked about a write that will be refused"},
	{"access", []string{"flow"}, "the rule goes by the destinations and labels that were read"},
	{"flow", []string{"approval", "cache", "injection"}, "the rule learns what became of a held call, a cached result has its labels, and so has one that the scanner flags"},
	{"approval", []string{"stateguard"}, "a file that changes while a person decides is still caught"},
	{"stateguard", []string{"cache"}, "a cached read counts as a read"},
	{"savings", []string{"plugins", "memory"}, "what is saved is counted on the result as it leaves, with every notice"},
	{"stateguard", []string{"memory"}, "a file that is paged counts as read only in part"},
	{"memory", []string{"cache"}, "the cache keeps whole results, not pages"},
	{"cache", []string{"injection", "secrets"}, "memory and the cache hold only scanned, masked results"},
	{"injection", []string{"plugins.responses"}, "what a plugin returns is scanned too"},
	{"plugins.responses", []string{"secrets"}, "no plugin sees a secret"},
	{"plugins.responses", []string{"jail.results"}, "no plugin, nor memory or the cache, sees a protected file"},
	{"sandbox", []string{"server.start"}, "what a server is refused as it starts is told to the call that started it"},
	{"server.start", []string{"catalog.live"}, "only a running server shows whether its cached definitions still hold"},
	{"catalog.live", []string{"audit.commit"}, "a call is recorded as forwarded only once nothing else can stop it"},
	{"catalog.live", []string{"changes"}, "files are copied only for a call that will run, and as late as possible"},
	{"changes", []string{"audit.commit"}, "a call whose files cannot be copied is not recorded as forwarded"},
	{"audit.commit", []string{"secrets"}, "the trail gets placeholders, never restored secrets"},
}

func TestOrderOfStages(t *testing.T) {
	home := t.TempDir()
	t.Setenv("SPINE_HOME", home)
	cfg := calltest.Config(t, home, "")
	cfg.Spine.AuditDB = filepath.Join(home, "spine.db")
	p, err := New(cfg, Options{OneShot: true})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	var names []string
	for _, stage := range p.stages {
		if slices.Contains(names, stage.Name()) {
			t.Errorf("two stages are named %s", stage.Name())
		}
		names = append(names, stage.Name())
	}
	for _, rule := range stageOrder {
		for _, inner := range rule.inner {
			if at := slices.Index(names, rule.outer); at < 0 || at >= slices.Index(names, inner) {
				t.Errorf("%s must precede %s: %s", rule.outer, inner, rule.reason)
			}
		}
	}
	if names[0] != "audit" || names[len(names)-1] != "secrets" {
		t.Errorf("audit must see every call, and no stage but secrets a secret: %v", names)
	}
}
