package app

import (
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/store/event"
)

var writesUnderWork = configs.Grant{Kind: configs.GrantWrites, Value: "/work"}

// grant gives a proxy the one session "s1", with these grants.
func (r *rig) grant(id string, grants ...configs.Grant) {
	proxy := r.proxy(1, "claude-ai")
	proxy.Sessions = []ipc.Session{{ID: "s1", Client: "claude-ai"}}
	for _, grant := range grants {
		proxy.Sessions[0].Grants = append(proxy.Sessions[0].Grants, configs.Granted{Grant: grant, By: "ada"})
	}
	r.update(id, ipc.Update{Proxy: proxy})
}

func TestGrantsAreListedAndRevoked(t *testing.T) {
	inRig(t, "[security.path]\nallowed_patterns = ['test.key', 'other.key']\n", func(r *rig) {
		r.open(80, 24)
		r.attach("p1", 1, "claude-ai")
		r.grant("p1", writesUnderWork)
		r.press("3")
		r.shows("writes under /work", "until the session ends", "the protected path test")
		r.press("x")
		r.sent(ipc.Command{Action: ipc.ActionRevoke, Session: "s1", Grant: writesUnderWork, Via: "p1"})
		r.press("down", "x", "enter")
		if config := r.savedConfig(); strings.Contains(config, "test.key") || !strings.Contains(config, "other.key") {
			r.Errorf("the config is now:\n%s", config)
		}
	})
}

func TestOneKeyLiftsARefusal(t *testing.T) {
	inRig(t, "# mine\n", func(r *rig) {
		r.open(120, 40)
		r.attach("p1", 1, "claude-ai")
		r.grant("p1")
		r.press("4")
		grant := configs.Grant{Kind: configs.GrantPath, Value: "/work/test.key"}
		r.update("p1", ipc.Update{Events: []event.Event{{
			Time: time.Now(), Type: event.PathViolation, Session: "s1", Severity: event.SeverityHigh,
			Notes: []event.Note{{Guard: "jail", Message: "it is protected", Grant: grant}},
		}}})
		r.shows("allowed_patterns")
		r.press("s")
		r.sent(ipc.Command{Action: ipc.ActionGrant, Session: "s1", Grant: grant, Decision: ipc.DecisionSession, Via: "p1"})
		r.press("w", "enter")
		if config := r.savedConfig(); !strings.Contains(config, `allowed_patterns = ["/work/test.key"]`) {
			r.Errorf("the config is now:\n%s", config)
		}
	})
}
